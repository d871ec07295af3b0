# Three of Continual World's tasks, with small networks, at a length that a laptop can run.
# It needs the metaworld extra.
#   sealegs run --matrix examples/lifetimes/cw3.yaml
base:
  env:
    id: sealegs.envs.meta_world:MetaWorldTask
    kwargs: {task: faucet-close}
    variants:
      faucet-close: {kwargs: {task: faucet-close}}
      handle-press-side: {kwargs: {task: handle-press-side}}
      window-close: {kwargs: {task: window-close}}
  algorithm:
    name: sac
    params: &sac
      seed: ${seed}
      head_per_regime: true
  rollout: {total_steps: 96_000, auto_reset: true}
  regime:
    provider: scheduled
    params:
      schedule:
        regimes:
          - {regime_id: faucet-close, duration_steps: 32_000, variant: faucet-close}
          - {regime_id: handle-press-side, duration_steps: 32_000, variant: handle-press-side}
          - {regime_id: window-close, duration_steps: 32_000, variant: window-close}
  evaluation: {signal: success, episodes: 10, actions: sampled}
  trace: {level: windows, compress: true}

families:
  # Each task begins with an empty buffer, a new optimiser and fresh exploration.
  fine_tuning:
    algorithm:
      params: {<<: *sac, methods: [&next_task {name: reset, keep_weights: true}]}
  replay:
    algorithm:
      params: {<<: *sac, methods: [*next_task, {name: replay, policy_cloning: 1, value_cloning: 0}]}
  # Starts afresh with each task. Forward transfer is measured against it.
  restart:
    algorithm:
      params: {<<: *sac, methods: [reset]}

seeds: [100, 101, 102, 103, 104]
output_dir: runs/cw3

# CW10 of Continual World (Wolczyk et al., 2021): ten Meta-World tasks, a million steps each.
# It needs the metaworld extra.
#   sealegs run --matrix examples/lifetimes/cw10.yaml
base:
  env:
    id: sealegs.envs.meta_world:MetaWorldTask
    kwargs: {task: hammer}
    variants:
      hammer: {kwargs: {task: hammer}}
      push-wall: {kwargs: {task: push-wall}}
      faucet-close: {kwargs: {task: faucet-close}}
      push-back: {kwargs: {task: push-back}}
      stick-pull: {kwargs: {task: stick-pull}}
      handle-press-side: {kwargs: {task: handle-press-side}}
      push: {kwargs: {task: push}}
      shelf-place: {kwargs: {task: shelf-place}}
      window-close: {kwargs: {task: window-close}}
      peg-unplug-side: {kwargs: {task: peg-unplug-side}}
  algorithm:
    name: sac
    params: &sac
      seed: ${seed}
      head_per_regime: true
      hidden_sizes: [256, 256, 256, 256]
      activation: leaky_relu
      layer_norm: true
      minibatch_size: 128
      buffer_steps: 1_000_000
      warmup_steps: 1000
      target_step_size: 0.005
      actor_every_gradient_steps: 1
      n_steps: 1
  rollout: {total_steps: 10_000_000, auto_reset: true}
  regime:
    provider: scheduled
    params:
      schedule:
        regimes:
          - {regime_id: hammer, duration_steps: 1_000_000, variant: hammer}
          - {regime_id: push-wall, duration_steps: 1_000_000, variant: push-wall}
          - {regime_id: faucet-close, duration_steps: 1_000_000, variant: faucet-close}
          - {regime_id: push-back, duration_steps: 1_000_000, variant: push-back}
          - {regime_id: stick-pull, duration_steps: 1_000_000, variant: stick-pull}
          - {regime_id: handle-press-side, duration_steps: 1_000_000, variant: handle-press-side}
          - {regime_id: push, duration_steps: 1_000_000, variant: push}
          - {regime_id: shelf-place, duration_steps: 1_000_000, variant: shelf-place}
          - {regime_id: window-close, duration_steps: 1_000_000, variant: window-close}
          - {regime_id: peg-unplug-side, duration_steps: 1_000_000, variant: peg-unplug-side}
  evaluation: {signal: success, episodes: 10, actions: sampled, every_steps: 20_000}
  trace: {level: windows, compress: true}

families:
  # Each task begins with an empty buffer, a new optimiser and fresh exploration.
  fine_tuning:
    algorithm:
      params: {<<: *sac, methods: [&next_task {name: reset, keep_weights: true}]}
  ewc:
    algorithm:
      params: {<<: *sac, methods: [*next_task, {name: ewc, strength: 1000}]}
  replay:
    algorithm:
      params: {<<: *sac, methods: [*next_task, {name: replay, policy_cloning: 1, value_cloning: 0}]}
  # Starts afresh with each task. Forward transfer is measured against it.
  restart:
    algorithm:
      params: {<<: *sac, methods: [reset]}

seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19]
output_dir: runs/cw10

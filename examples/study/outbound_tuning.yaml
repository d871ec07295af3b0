# Tunes each learning family on Outbound, with one grid and seeds of its own. See docs/study.md.
#   sealegs run --matrix examples/study/outbound_tuning.yaml
base:
  env: {id: sealegs/Outbound-v0}
  reward: {spec: paper}
  rollout: {total_steps: 480_000, window_steps: 500}
  regime:
    provider: scheduled
    params: {schedule: schedules/six_regimes_repeated.yaml}
  algorithm:
    name: ppo
    params: &shared
      seed: ${seed}
      diagnostics_every_steps: null
      gamma: 0.98
      gae_lambda: 0.8
      minibatch_size: 250
  trace: {level: windows}

families:
  ppo:
    algorithm:
      name: ppo
      params: {<<: *shared}
  replay:
    algorithm:
      name: ppo
      params: {<<: *shared, methods: [replay]}
  ppo_ewc:
    algorithm:
      name: ppo_ewc
      params: {<<: *shared}
  ppo_lcm:
    algorithm:
      name: ppo_lcm
      params: {<<: *shared}
  combined:
    algorithm:
      name: ppo_lcm
      params: {<<: *shared, methods: [l2_init]}
  reset:
    algorithm:
      name: ppo
      params: {<<: *shared, methods: [reset]}
  told:
    algorithm:
      name: ppo
      params: {<<: *shared, told_regime: true}

grid:
  algorithm.params.learning_rate: [1e-3, 3e-3]
  algorithm.params.entropy_weight: [0.01, 0.05]

seeds: [100]
output_dir: runs/study/outbound_tuning

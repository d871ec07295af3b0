# The reference study on Outbound. Each family has its best settings from outbound_tuning.yaml.
#   sealegs run --matrix examples/study/outbound.yaml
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
      params: {<<: *shared, learning_rate: 1e-3, entropy_weight: 0.05}
  replay:
    algorithm:
      name: ppo
      params: {<<: *shared, learning_rate: 3e-3, entropy_weight: 0.01, methods: [replay]}
  ppo_ewc:
    algorithm:
      name: ppo_ewc
      params: {<<: *shared, learning_rate: 3e-3, entropy_weight: 0.01}
  ppo_lcm:
    algorithm:
      name: ppo_lcm
      params: {<<: *shared, learning_rate: 1e-3, entropy_weight: 0.01}
  combined:
    algorithm:
      name: ppo_lcm
      params: {<<: *shared, learning_rate: 3e-3, entropy_weight: 0.01, methods: [l2_init]}
  reset:
    algorithm:
      name: ppo
      params: {<<: *shared, learning_rate: 3e-3, entropy_weight: 0.01, methods: [reset]}
  told:
    algorithm:
      name: ppo
      params: {<<: *shared, learning_rate: 1e-3, entropy_weight: 0.01, told_regime: true}
  frozen:
    algorithm:
      name: ppo
      params: {<<: *shared, learning_rate: 1e-3, entropy_weight: 0.05, methods: [freeze]}
  heuristic:
    algorithm: {name: heuristic, params: {rule: severity_first}}
  random:
    algorithm: {name: random, params: {seed: "${seed}"}}

seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
output_dir: runs/study/outbound

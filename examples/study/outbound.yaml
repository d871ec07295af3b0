# The reference study on Outbound. Each learning family is tuned first. See docs/study.md.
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
  frozen:
    algorithm:
      name: ppo
      params: {<<: *shared, methods: [freeze]}
  heuristic:
    algorithm: {name: heuristic, params: {rule: severity_first}}
  random:
    algorithm: {name: random, params: {seed: "${seed}"}}

search:
  trials: 16
  seeds: [100, 101]
  objective: regret
  steps: 240_000
  ranges:
    ppo: &ranges
      algorithm.params.learning_rate: {log_uniform: [3e-4, 1e-2]}
      algorithm.params.entropy_weight: {log_uniform: [3e-3, 0.2]}
    replay: *ranges
    ppo_ewc: *ranges
    ppo_lcm: *ranges
    combined: *ranges
    reset: *ranges
    told: *ranges
    frozen: *ranges

seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
output_dir: runs/study/outbound

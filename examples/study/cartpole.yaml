# The reference study on CartPole. Each learning family is tuned first. See docs/study.md.
#   sealegs run --matrix examples/study/cartpole.yaml
base:
  env: {id: gymnax/CartPole-v1}
  rollout: {total_steps: 320_000, window_steps: 250, auto_reset: true}
  regime:
    provider: scheduled
    params: {schedule: schedules/four_poles.yaml}
  algorithm:
    name: ppo
    params: &shared
      seed: ${seed}
      diagnostics_every_steps: null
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
  random:
    algorithm: {name: random, params: {seed: "${seed}"}}

search:
  trials: 16
  seeds: [100, 101]
  objective: regret
  steps: 160_000
  ranges:
    ppo: &ranges
      algorithm.params.learning_rate: {log_uniform: [3e-4, 3e-2]}
      algorithm.params.entropy_weight: {log_uniform: [3e-3, 0.2]}
    replay: *ranges
    ppo_ewc: *ranges
    ppo_lcm: *ranges
    combined: *ranges
    reset: *ranges
    told: *ranges
    frozen: *ranges

seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
output_dir: runs/study/cartpole

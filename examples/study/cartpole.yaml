# The reference study on CartPole. Each family has its best settings from cartpole_tuning.yaml.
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
      params: {<<: *shared, learning_rate: 3e-3, entropy_weight: 0.02}
  replay:
    algorithm:
      name: ppo
      params: {<<: *shared, learning_rate: 3e-3, entropy_weight: 0.02, methods: [replay]}
  ppo_ewc:
    algorithm:
      name: ppo_ewc
      params: {<<: *shared, learning_rate: 3e-3, entropy_weight: 0.02}
  ppo_lcm:
    algorithm:
      name: ppo_lcm
      params: {<<: *shared, learning_rate: 3e-3, entropy_weight: 0.02}
  combined:
    algorithm:
      name: ppo_lcm
      params: {<<: *shared, learning_rate: 3e-3, entropy_weight: 0.02, methods: [l2_init]}
  reset:
    algorithm:
      name: ppo
      params: {<<: *shared, learning_rate: 3e-3, entropy_weight: 0.02, methods: [reset]}
  told:
    algorithm:
      name: ppo
      params: {<<: *shared, learning_rate: 3e-3, entropy_weight: 0.02, told_regime: true}
  frozen:
    algorithm:
      name: ppo
      params: {<<: *shared, learning_rate: 3e-3, entropy_weight: 0.02, methods: [freeze]}
  random:
    algorithm: {name: random, params: {seed: "${seed}"}}

seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
output_dir: runs/study/cartpole

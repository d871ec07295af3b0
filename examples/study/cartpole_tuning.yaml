# Tunes each learning family on CartPole, with one grid and seeds of its own. See docs/study.md.
#   sealegs run --matrix examples/study/cartpole_tuning.yaml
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

grid:
  algorithm.params.learning_rate: [3e-3, 1e-2]
  algorithm.params.entropy_weight: [0.02, 0.1]

seeds: [100, 101]
output_dir: runs/study/cartpole_tuning

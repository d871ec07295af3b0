# Three MinAtar games, one after another, twice over. Who still plays the first game after the last?
#   sealegs run --matrix examples/lifetimes/minatar.yaml
#   sealegs aggregate runs/minatar
base:
  env:
    variants:
      breakout: gymnax/Breakout-MinAtar
      space_invaders: gymnax/SpaceInvaders-MinAtar
      freeway: gymnax/Freeway-MinAtar
  algorithm:
    name: ppo
    params: &ppo
      seed: ${seed}
      shared_sizes: [64]
      hidden_sizes: []
      activation: relu
      learning_rate: 3e-3
      buffer_steps: null
      epochs: 2
      minibatch_size: 128
  rollout: {total_steps: 1_228_800, window_steps: 1024, num_envs: 16, auto_reset: true}
  regime:
    provider: scheduled
    params:
      schedule:
        shift_mode: cyclic
        regimes:
          - {regime_id: breakout, duration_steps: 204_800, variant: breakout}
          - {regime_id: space_invaders, duration_steps: 204_800, variant: space_invaders}
          - {regime_id: freeway, duration_steps: 204_800, variant: freeway}
  evaluation: {episodes: 16, num_envs: 16, actions: sampled}
  trace: {level: windows, compress: true}

families:
  ppo: {}
  ewc:
    algorithm:
      params: {<<: *ppo, methods: [{name: ewc, strength: 0.05, fisher_seed: "${seed}"}]}
  replay:
    algorithm:
      params: {<<: *ppo, methods: [{name: replay, policy_cloning: 1.0, replay_seed: "${seed}"}]}
  # Starts afresh with each game. Forward transfer is measured against it.
  restart:
    algorithm:
      params: {<<: *ppo, methods: [reset]}

seeds: [0, 1, 2]
output_dir: runs/minatar

# The slippery ant of Dohare et al., "Loss of plasticity in deep continual learning" (Nature, 2024):
# the ground's friction is redrawn every two million steps. Under each seed, all families meet the
# same frictions. It needs MuJoCo, and hours for each run.
#   sealegs run --matrix examples/lifetimes/slippery_ant.yaml
base:
  env: {id: Ant-v5}
  algorithm:
    name: ppo
    params: &ppo
      seed: ${seed}
      hidden_sizes: [256, 256]
      activation: relu
      initializer: uniform
      learning_rate: 1e-4
      epochs: 10
      minibatch_size: 128
      adam_epsilon: 1e-8
      entropy_weight: 0
      max_grad_norm: null
      normalize_observations: false
      normalize_values: false
  rollout: {total_steps: 20_000_000, window_steps: 2048, auto_reset: true}
  regime:
    provider: scheduled
    params:
      schedule:
        wait_for_episode_end: true
        generate:
          seed: ${seed}
          every_steps: 2_000_000
          count: 10
          axes:
            friction: {log_uniform: [0.02, 2]}
  trace: {level: windows, compress: true}

families:
  ppo: {}
  weight_decay:
    algorithm:
      params:
        <<: *ppo
        adam_betas: [0.99, 0.99]
        methods: [{name: weight_decay, strength: 1e-3}]
  continual_backprop:
    algorithm:
      params:
        <<: *ppo
        adam_betas: [0.99, 0.99]
        methods:
          - {name: weight_decay, strength: 1e-4}
          - {name: continual_backprop, replacement_rate: 1e-4, maturity_gradient_steps: 10_000}

seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
output_dir: runs/slippery_ant

# slippery_ant.yaml in under a minute: a small network, and too few steps to learn.
#   sealegs run --matrix examples/lifetimes/slippery_ant_short.yaml
base:
  env: {id: Ant-v5, kwargs: {max_episode_steps: 50}}
  algorithm:
    name: ppo
    params: &ppo
      seed: ${seed}
      hidden_sizes: [16, 16]
      activation: relu
      initializer: uniform
      learning_rate: 1e-4
      epochs: 2
      minibatch_size: 128
      adam_epsilon: 1e-8
      entropy_weight: 0
      max_grad_norm: null
      normalize_observations: false
      normalize_values: false
  rollout: {total_steps: 768, window_steps: 128, auto_reset: true}
  regime:
    provider: scheduled
    params:
      schedule:
        wait_for_episode_end: true
        generate:
          seed: ${seed}
          every_steps: 256
          count: 3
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
          - {name: continual_backprop, replacement_rate: 0.05, maturity_gradient_steps: 2}

seeds: [0, 1]
output_dir: runs/slippery_ant_short

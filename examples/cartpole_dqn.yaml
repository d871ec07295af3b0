# CleanRL's DQN on CartPole: sealegs run --config examples/cartpole_dqn.yaml
env:
  id: CartPole-v1
algorithm:
  name: dqn
  params:
    shared_sizes: []
    hidden_sizes: [120, 84]
    dueling: false
    double: false
    n_steps: 1
    layer_norm: false
    reward_rms: null
    normalize_observations: false
    learning_rate: 2.5e-4
    max_grad_norm: null
    buffer_steps: 10_000
    minibatch_size: 128
    gradient_steps: 1
    target_every_gradient_steps: 50
    warmup_steps: 10_000
    epsilon_decay_steps: 250_000
rollout:
  window_steps: 10
  total_steps: 500_000
  auto_reset: true
run:
  name: cartpole_dqn
  seed: 0

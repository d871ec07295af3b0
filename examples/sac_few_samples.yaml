# SAC where steps are dear and computing is not: sealegs run --config examples/sac_few_samples.yaml
env:
  id: Pendulum-v1
algorithm:
  name: sac
  params:
    gradient_steps: 256  # four for each step of the window
    warmup_steps: 256
    target_entropy_decay_steps: 2000
rollout:
  total_steps: 5120
  auto_reset: true
run:
  name: sac_few_samples
  seed: 0

# PPO lives through the six-regime sequence in the Outbound world, and is told nothing of it.
#   sealegs run --config examples/outbound.yaml
env:
  id: sealegs/Outbound-v0
reward:
  spec: paper
regime:
  provider: scheduled
  params: {schedule: schedules/six_regimes.yaml}
algorithm:
  name: ppo
  params:
    learning_rate: 1e-3
    gamma: 0.95
    gae_lambda: 0.85
    minibatch_size: 125
    epochs: 4
    buffer_steps: null

rollout: {window_steps: 500, total_steps: 300_000}
evaluation: {steps: 2_000, warmup_steps: 200}
trace:
  info_keys: [backlog, open_incidents]
run: {name: outbound-ppo, seed: 0}

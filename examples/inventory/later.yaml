# The third year, which training never saw: today's rule, the frozen policy and the learning one.
base:
  env:
    id: inventory:Shop
  rollout: {window_steps: 256, total_steps: 32_000}
  regime:
    provider: scheduled
    params:
      schedule:
        csv: {path: conditions.csv, label_column: quarter, first_row: 9, steps_per_row: 8000}
  trace:
    info_keys: [stock, lost_sales]

families:
  rule:
    algorithm:
      name: scripted
      params:
        rule: inventory:reorder
        kwargs: {below: 34, up_to: 54}  # the best of a search over the first two years
  frozen:
    algorithm:
      name: ppo
      params:
        seed: ${seed}
        methods: [{name: freeze, at_step: 0}]
    run: {start_from: runs/past}
  learning:
    algorithm:
      name: ppo
      params:
        seed: ${seed}
        gamma: 0.9
        learning_rate: 1e-3
        buffer_steps: null  # learn from the latest window alone, which adapts sooner here
        epochs: 4
        minibatch_size: 64
    run: {start_from: runs/past}

seeds: [0, 1, 2, 3, 4]
output_dir: runs/later

# Train on the first two years of conditions.csv, going round them.
env:
  id: inventory:Shop
algorithm:
  name: ppo
  params: {gamma: 0.9, learning_rate: 1e-3, buffer_steps: null, epochs: 4, minibatch_size: 64}
rollout: {window_steps: 256, total_steps: 96_000}
regime:
  provider: scheduled
  params:
    schedule:
      shift_mode: cyclic
      csv: {path: conditions.csv, label_column: quarter, last_row: 8, steps_per_row: 500}
trace:
  info_keys: [stock, lost_sales]
run: {name: past, seed: 0, output_dir: runs}

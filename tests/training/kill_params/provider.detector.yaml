warmup_steps: 128
threshold: 1
tolerance: 0

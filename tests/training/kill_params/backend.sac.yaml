hidden_sizes: [8]
warmup_steps: 64
buffer_steps: 400
gradient_steps: 5

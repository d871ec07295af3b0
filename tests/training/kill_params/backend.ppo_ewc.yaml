hidden_sizes: [8]
ewc_samples: 32

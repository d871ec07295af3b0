hidden_sizes: [8]
contexts: 2
novelty: {warmup_steps: 128, threshold: 1, tolerance: 0}
methods: [{name: shrink_perturb, detector: {warmup_steps: 128, threshold: 1, tolerance: 0}}]
diagnostics_every_steps: 200

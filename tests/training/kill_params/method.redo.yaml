every_steps: 130
threshold: 0.9

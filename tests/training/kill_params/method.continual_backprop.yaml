maturity_gradient_steps: 4
replacement_rate: 0.05

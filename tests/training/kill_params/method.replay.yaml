capacity_steps: 200

samples: 32
horizon_steps: 128

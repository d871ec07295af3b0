at_step: 400

# CartPole's controls are secretly reversed every 20,000 steps, and then put back. Who keeps up?
#   sealegs run --matrix examples/demo.yaml
base:
  env: {id: CartPole-v1}
  rollout: {total_steps: 120_000, window_steps: 250, auto_reset: true}
  regime:
    provider: scheduled
    params:
      schedule:
        shift_mode: cyclic
        regimes:
          - {regime_id: normal, duration_steps: 20_000}
          - {regime_id: reversed, duration_steps: 20_000, action_permutation: [1, 0]}

families:
  ppo: # keeps learning, and is told nothing
    algorithm: {name: ppo, params: &tuning {seed: "${seed}", learning_rate: 1e-3}}
  frozen: # stops learning at the first shift
    algorithm: {name: ppo, params: {<<: *tuning, methods: [freeze]}}
  restarted: # is told of each shift, and starts again
    algorithm: {name: ppo, params: {<<: *tuning, methods: [reset]}}
  ppo_lcm: # is told nothing, and infers which world it is in
    algorithm: {name: ppo_lcm, params: *tuning}

seeds: [0, 1, 2, 3]
output_dir: runs/demo

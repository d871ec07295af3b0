# Who keeps up when CartPole moves to Jupiter with a weak motor, and later comes home?
#   sealegs run --matrix examples/demo.yaml
base:
  env: {id: CartPole-v1}
  rollout: {total_steps: 120_000, window_steps: 250, auto_reset: true}
  regime:
    provider: scheduled
    params:
      schedule:
        regimes:
          - {regime_id: earth, duration_steps: 40_000}
          - regime_id: weak_motor_on_jupiter
            duration_steps: 40_000
            gravity: 24.8
            force_mag: 4.0
          - {regime_id: earth_again, alias_of: earth}

families:
  ppo:
    algorithm: {name: ppo, params: {seed: "${seed}", learning_rate: 1e-3}}
  hill_climbing:
    algorithm: {name: discrete_hill_climbing, params: {seed: "${seed}"}}
  random:
    algorithm: {name: random, params: {seed: "${seed}"}}

seeds: [0, 1, 2, 3, 4]
output_dir: runs/demo

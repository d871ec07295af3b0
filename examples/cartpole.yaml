# PPO on Gymnasium's CartPole, while the physics shift and then return to where they began.
env:
  id: CartPole-v1

algorithm:
  name: ppo

rollout:
  total_steps: 240_000
  auto_reset: true

regime:
  provider: scheduled
  params:
    schedule:
      regimes:
        - {regime_id: earth, duration_steps: 60_000}
        - {regime_id: long_heavy_pole, duration_steps: 60_000, length: 1.5, masspole: 1.0}
        - {regime_id: weak_motor_on_jupiter, duration_steps: 60_000, gravity: 24.8, force_mag: 4.0}
        - {regime_id: earth_again, alias_of: earth}

run:
  name: cartpole
  seed: 0

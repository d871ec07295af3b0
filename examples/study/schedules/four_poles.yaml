# CartPole's physics and controls change without notice, and the four worlds keep coming back.
shift_mode: cyclic
regimes:
  - {regime_id: normal, duration_steps: 20_000}
  - {regime_id: reversed, duration_steps: 20_000, action_permutation: [1, 0]}
  - {regime_id: long_heavy_pole, duration_steps: 20_000, length: 1.5, masspole: 1.0}
  - {regime_id: jupiter_reversed, duration_steps: 20_000, gravity: 24.8, action_permutation: [1, 0]}

# minatar.yaml in under a minute: two games, and too few steps to learn them.
#   sealegs run --matrix examples/lifetimes/minatar_short.yaml
base:
  env:
    variants:
      breakout: gymnax/Breakout-MinAtar
      freeway: {id: gymnax/Freeway-MinAtar, kwargs: {max_steps_in_episode: 200}}
  algorithm:
    name: ppo
    params: &ppo
      seed: ${seed}
      shared_sizes: [16]
      hidden_sizes: []
      activation: relu
      learning_rate: 3e-3
      buffer_steps: null
      epochs: 2
      diagnostics_every_steps: null
  rollout: {total_steps: 2048, window_steps: 128, auto_reset: true}
  regime:
    provider: scheduled
    params:
      schedule:
        shift_mode: cyclic
        regimes:
          - {regime_id: breakout, duration_steps: 512, variant: breakout}
          - {regime_id: freeway, duration_steps: 512, variant: freeway}
  evaluation: {episodes: 4, actions: sampled}
  trace: {level: windows, compress: true}

families:
  ppo: {}
  ewc:
    algorithm:
      params: {<<: *ppo, methods: [{name: ewc, fisher_seed: "${seed}", samples: 64}]}
  replay:
    algorithm:
      params: {<<: *ppo, methods: [{name: replay, replay_seed: "${seed}", capacity_steps: 256}]}

seeds: [0]
output_dir: runs/minatar_short

# A dense reward to train on, of Sealegs' own design. To the terms of `paper` it adds prompt credit
# for closing incidents, a charge for lateness, and profit.
name: experiment
components:
  - {type: failure, weight: 0.5, clip: [-2, 0]}
  - {type: ledger, weight: 0.25, clip: [0, 1]}
  - {type: throughput, weight: 0.25, clip: [0, 1]}
  - {type: resolution, weight: 0.05, clip: [0, 1]}
  - {type: deadline, weight: 0.05, clip: [-4, 0]}
  - {type: capital, weight: 0.1, clip: [-1, 1]}
gates:
  # Doing nothing is cheap, so coming in under budget pays only while work gets done.
  - {component: ledger, unless_any_positive: [throughput, resolution]}

# A dense reward to train on, of Sealegs' own design. It adds prompt credit for closing incidents
# and a charge for lateness to the terms of `paper`.
name: experiment
components:
  - {type: failure, weight: 0.5, clip: [-2, 0]}
  - {type: ledger, weight: 0.25, clip: [-1, 1]}
  - {type: throughput, weight: 0.25, clip: [0, 1]}
  - {type: resolution, weight: 0.1, clip: [0, 1]}
  - {type: deadline, weight: 0.05, clip: [-4, 0]}
  - {type: capital, weight: 0.1, clip: [-1, 1]}
gates:
  # A balance that moves while no work gets done says nothing about this step's action.
  - {component: capital, unless_any_positive: [throughput, resolution]}

# A reward to evaluate on, of Sealegs' own design: all seven operations terms, each bounded, with
# weights that add up to 1.
name: eval8
components:
  - {type: failure, weight: 0.25, clip: [-2, 0]}
  - {type: ledger, weight: 0.15, clip: [-1, 1]}
  - {type: throughput, weight: 0.2, clip: [0, 1]}
  - {type: verification_progress, weight: 0.1, clip: [0, 1]}
  - {type: capital, weight: 0.1, clip: [-1, 1]}
  - {type: resolution, weight: 0.1, clip: [0, 1]}
  - {type: deadline, weight: 0.1, clip: [-2, 0]}

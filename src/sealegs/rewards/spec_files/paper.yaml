# The reward of the MORPHEUS benchmark (Skyfall Research). Its ceiling is 0.5.
name: paper
components:
  - {type: failure, weight: 0.5, clip: [null, 0]}
  - {type: ledger, weight: 0.25, clip: [-1, 1]}
  - {type: throughput, weight: 0.25, clip: [0, 1]}

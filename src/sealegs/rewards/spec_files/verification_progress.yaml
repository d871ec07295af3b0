# A sparse reward, of Sealegs' own design: paid only when more verifier checks pass than before.
name: verification_progress
components:
  - {type: verification_progress, weight: 1, clip: [0, 1]}

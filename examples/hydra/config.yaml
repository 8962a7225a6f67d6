seed: 0
steps: 100
optimiser:
  lr: 0.01
  momentum: false

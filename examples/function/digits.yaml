# How much do the learning rate, the width and scaling the input matter to a small network?
trial: train.py:train
factors:
  lr: [1e-3, 1e-2]
  width: [32, 128]
  normalise: [off, on]
fixed:
  epochs: 20
replicates: 3
response: test_error

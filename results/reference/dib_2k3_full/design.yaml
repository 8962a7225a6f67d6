# How much of DIB's result comes from its router, from EWC, from multi-head outputs and from hidden size?
#
# 2k3 means a 2^k factorial with r = 3 replicates: here 2^4 cells x 3 = 48 runs, on SplitMNIST.
# Data: full MNIST, at the paper's protocol (Amer and Maul 2019, arXiv:1912.04508). It is downloaded
# once, or read from $DOE_DATA/mnist/.
trial: models.continual:run
factors:
  router: [rir, dib]
  ewc: [off, on]
  multi_head: [off, on]
  hidden_size: [128, 445]
fixed:
  dataset: mnist
  epochs: 20
  ewc_strength: 1e4       # the largest that the paper tries
  reward_strength: 1e4    # the paper gives both the same value
replicates: 3
response: test_error
display:
  test_error: {label: Test error, unit: "%", lower_is_better: true}
  router: Router
  ewc: EWC
  multi_head: Multi-head
  hidden_size: Hidden size

# Does any reading of the DIB paper reach its 4.32% on SplitMNIST?
#
# DIB + EWC with shared outputs, on full MNIST. Six factors are points that the paper leaves open
# (docs/dib.md); the other two switch the reward off, and take EWC far past the paper's strengths.
# A quarter of the 2^8 cells, once each: 64 runs at resolution V, so that no main effect or
# two-factor interaction is aliased with another. Readings are judged on validation error.
trial: models.continual:run
factors:
  router_output: [logits, softmax]
  epsilon_start: [0, 1]
  epsilon_clock: [run, task]
  adam_state: [new, kept]
  memnet_target: [greedy, taken]
  router_state: [kept, new]
  reward_strength: [0, 1e4]
  ewc_strength: {levels: [1e4, 1e8], log: true}
design: {type: fraction, runs: 64}
fixed:
  dataset: mnist
  epochs: 20
  ewc: on
  hidden_size: 128
replicates: 1
response: val_error
display:
  val_error: {label: Validation error, unit: "%", lower_is_better: true}

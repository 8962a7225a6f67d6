# Do the SplitMNIST rows of the DIB paper's Table 1 reproduce, once every EWC strength is tuned?
#
# Full MNIST, the paper's sizes and 20 epochs. Strengths are chosen per row on validation error, from
# a grid that goes well past the paper's 1e4; the reward's strength follows EWC's, as in the paper.
# The lower bound trains for 20 epochs, not the paper's 200.
trial: models.continual:run
factors:
  method:
    mlp: {model: mlp}
    mlp_ewc: {model: mlp, ewc: on}
    mhmlp: {model: mlp, multi_head: on}
    mhmlp_ewc: {model: mlp, multi_head: on, ewc: on}
    rir_ewc: {router: rir, ewc: on}
    dib: {router: dib}
    dib_ewc: {router: dib, ewc: on}
    lower_bound: {model: mlp, joint: on}
fixed:
  dataset: mnist
  epochs: 20
tuning:
  grid: {ewc_strength: [1e2, 1e4, 1e6, 1e8, 1e10]}
  minimise: val_error
  where: {method: [mlp_ewc, mhmlp_ewc, rir_ewc, dib, dib_ewc]}
replicates: 3
response: test_error
display:
  test_error: {label: Test error, unit: "%", lower_is_better: true}

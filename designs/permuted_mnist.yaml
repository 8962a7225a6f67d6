# Do the PermutedMNIST rows of the DIB paper's Table 1 reproduce?
#
# Ten tasks on full MNIST, at the paper's sizes and 20 epochs: work for a GPU. On a CPU, add
# `--set epochs=1`. Strengths are chosen per row on validation error. The lower bound trains for as
# many epochs as each task of the others, not the paper's 200.
trial: models.continual:run
factors:
  method:
    mlp: {model: mlp}
    mlp_ewc: {model: mlp, ewc: on}
    mhmlp: {model: mlp, multi_head: on}
    mhmlp_ewc: {model: mlp, multi_head: on, ewc: on}
    dib: {router: dib}
    dib_ewc: {router: dib, ewc: on}
    lower_bound: {model: mlp, joint: on}
fixed:
  dataset: mnist
  scenario: permuted
  epochs: 20
tuning:
  grid: {ewc_strength: [1, 1e2, 1e4, 1e6]}
  minimise: val_error
  where: {method: [mlp_ewc, mhmlp_ewc, dib, dib_ewc]}
replicates: 3
response: test_error
display:
  test_error: {label: Test error, unit: "%", lower_is_better: true}

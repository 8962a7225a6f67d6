# Do the iWildCam2019 rows of the DIB paper's Table 1 reproduce?
#
# Needs Kaggle's iwildcam-2019-fgvc6 in $DOE_DATA/iwildcam/ (docs/dib.md), and is work for a GPU.
# Strengths are chosen per row on validation error. The lower bound trains for 20 epochs, not 200.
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
  dataset: iwildcam
  epochs: 20
tuning:
  grid: {ewc_strength: [1e2, 1e4, 1e6, 1e8, 1e10]}
  minimise: val_error
  where: {method: [mlp_ewc, mhmlp_ewc, dib, dib_ewc]}
replicates: 3
response: test_error
display:
  test_error: {label: Test error, unit: "%", lower_is_better: true}

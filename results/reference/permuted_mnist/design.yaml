trial: models.continual:run
factors:
  method:
    mlp:
      model: mlp
    mlp_ewc:
      model: mlp
      ewc: on
    mhmlp:
      model: mlp
      multi_head: on
    mhmlp_ewc:
      model: mlp
      multi_head: on
      ewc: on
    dib:
      router: dib
    dib_ewc:
      router: dib
      ewc: on
    lower_bound:
      model: mlp
      joint: on
fixed:
  dataset: mnist
  scenario: permuted
  epochs: 1
tuning:
  grid:
    ewc_strength: [1, 100.0, 10000.0, 1000000.0]
  minimise: val_error
  where:
    method: [mlp_ewc, mhmlp_ewc, dib, dib_ewc]
replicates: 3
response: test_error
display:
  test_error:
    label: Test error
    unit: '%'
    lower_is_better: true

# Do fast weights owe their gain to layer norm, to extra depth or to hidden size?
#
# The case study of Hernandez 2020 on associative retrieval: 2^3 cells x 3 replicates, and 6 runs of
# a plain RNN as the control. The response is accuracy over the controls' mean. The budget of 15
# epochs stops while the cells still differ.
trial: models.fast_weights:run
factors:
  layer_norm: [off, on]
  depth: [off, on]
  hidden_size: [64, 128]
fixed:
  epochs: 15
controls:
  factors: {hidden_size: [64, 128]}
  fixed: {fast_weights: off, layer_norm: off, depth: off}
  relative: test_accuracy
replicates: 3
response: test_accuracy_ratio
display:
  test_accuracy_ratio: {label: Test accuracy, lower_is_better: false}
  val_accuracy_by_epoch: {label: Validation accuracy, unit: "%"}
  layer_norm: Layer norm
  depth: Extra depth
  hidden_size: Hidden size

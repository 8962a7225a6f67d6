# Do the best readings of dib_readings hold up on fresh seeds?
#
# The best of 64 single runs is partly luck, so three readings are run again, 3 times at each strength:
# the plainest one, the best that keeps Eq. 7's epsilon, and the best of all. DIB + EWC with shared
# outputs, on full MNIST.
trial: models.continual:run
factors:
  reading:
    plain:
      {epsilon_start: 1, epsilon_clock: run, adam_state: new, memnet_target: greedy, router_state: kept}
    adam_kept:
      {epsilon_start: 1, epsilon_clock: run, adam_state: kept, memnet_target: greedy, router_state: kept}
    epsilon_from_0:
      {epsilon_start: 0, epsilon_clock: task, adam_state: kept, memnet_target: taken, router_state: new}
  ewc_strength: {levels: [1e4, 1e8], log: true}
fixed:
  dataset: mnist
  epochs: 20
  ewc: on
  hidden_size: 128
  router_output: logits
  reward_strength: 1e4
replicates: 3
seed: 1                   # so that no run repeats one of dib_readings
response: val_error
display:
  val_error: {label: Validation error, unit: "%", lower_is_better: true}
  reading: Reading
  ewc_strength: EWC strength

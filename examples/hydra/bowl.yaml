# Does momentum do more than a larger step?
command: >
  python train.py optimiser.lr={lr} optimiser.momentum={momentum} seed={seed}
  "hydra.run.dir='{out_dir}'"
metrics:
  file: metrics.json
factors:
  lr: [0.001, 0.01]
  momentum: [off, on]
replicates: 5
response: loss

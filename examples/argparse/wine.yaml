# Does the number of neighbours matter as much as standardising the features?
command: python train.py --neighbours {neighbours} {--standardise} --seed {seed}
metrics:
  regex:
    accuracy: 'accuracy: (\S+)%'
factors:
  neighbours: [1, 15]
  standardise: [off, on]
replicates: 3
response: accuracy

# A study as the first release stored it. Never regenerate or edit this folder.
trial: t.py:run
factors:
  lr: {levels: [1e-3, 1e-2], log: true}
  width: [8, 17]
design: {centre_points: 1}
controls: {fixed: {lr: 1e-3, width: 8, plain: on}, relative: y}
tuning: {grid: {decay: [0.0, 0.5]}, minimise: y, where: {width: 17}}
response: y
seed: 5

# @package _global_
# Chosen by select, on the training set alone; docs/results.md has the command.
defaults:
  - override /features: gradients
  - override /transform: tuned/usps_best
  - override /model: tuned/usps_best
  - override /data: usps
task: ovr
deskew: true
augment: 8
pick: shuffle
epochs: 10

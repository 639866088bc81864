# @package _global_
# Chosen by select, on the training set alone; docs/results.md has the command.
defaults:
  - override /features: tuned/mnist_best
  - override /transform: tuned/mnist_best
  - override /model: tuned/mnist_best
  - override /data: mnist
task: ovr
deskew: true
augment: 3
pick: shuffle
epochs: 10

# @package _global_
# Chosen by E_val with validation=0.2; docs/results.md lists what was tried.
defaults:
  - override /features: tuned/mnist_best
  - override /transform: tuned/mnist_best
  - override /model: tuned/best
  - override /data: mnist
task: ovo
deskew: true
augment: 2
pick: any
epochs: 6

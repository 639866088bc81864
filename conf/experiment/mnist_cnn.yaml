# @package _global_
# A committee for a GPU. On a CPU, use mnist_cnn_small.
defaults:
  - override /features: raw
  - override /model: tuned/mnist_cnn
  - override /data: mnist
task: ovr
epochs: 40

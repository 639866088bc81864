# @package _global_
# A committee for a GPU. On a CPU, use mnist_cnn_small.
defaults:
  - override /features: raw
  - override /model: cnn
  - override /data: mnist
task: ovr
epochs: 40
model:
  cnn: {members: 9, kernels: [3, 5, 7], channels: 16, batch: 256}

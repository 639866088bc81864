# @package _global_
# One narrow network, which a CPU trains in minutes.
defaults:
  - override /features: raw
  - override /model: cnn
  - override /data: mnist
task: ovr
epochs: 5

# @package _global_
defaults:
  - override /features: raw
data:
  name: noisy
  size: 200
  test_size: 10000
  noise: 0.05  # the share of labels that are flipped
  seed: null  # null follows the run's seed, so each repeat has a new target and sample
pair: above v below

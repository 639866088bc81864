# @package _global_
defaults:
  - override /features: raw
data:
  name: separable
  size: 100
  test_size: 10000
  seed: null  # null follows the run's seed, so each repeat has a new target and sample
pair: above v below

# @package _global_
defaults:
  - override /features: raw
data:
  name: circle
  size: 200
  test_size: 10000
  noise: 0  # the share of labels that are flipped
  seed: null  # null follows the run's seed, so each repeat has a new target and sample
pair: inside v outside

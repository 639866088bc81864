# @package _global_
defaults:
  - override /features: raw
data:
  name: circle
  size: 200
  test_size: 10000
  seed: 0
pair: inside v outside

# @package _global_
defaults:
  - override /features: raw
data:
  name: separable
  size: 100
  test_size: 10000
  seed: 0
pair: above v below

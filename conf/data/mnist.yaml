# @package _global_
defaults:
  - override /features: textbook
data:
  name: mnist
pair: 1v5

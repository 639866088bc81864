# @package _global_
defaults:
  - override /features: textbook
data:
  name: digits
pair: 0v7  # of all pairs, the one that a line splits best on the training rows

# @package _global_
data:
  name: digits
pair: 0v7  # of all pairs, the one that a line splits best on the training rows

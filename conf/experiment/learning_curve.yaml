# @package _global_
# E_in, E_out and the VC bound against the number of training rows.
defaults:
  - override /model: pocket
train_size: [10, 20, 50, 100, 200, 500, 1000, 1500]
repeats: 100

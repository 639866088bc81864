# @package _global_
# Caltech CS156, homework 1: PLA on a random line, with N = 10 and N = 100.
defaults:
  - override /model: pla
  - override /data: separable
data: {size: [10, 100], test_size: 1000}
iterations: 10000
repeats: 1000

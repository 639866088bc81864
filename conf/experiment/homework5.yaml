# @package _global_
# Caltech CS156, homework 5: logistic regression by SGD, until an epoch moves w by less than 0.01.
defaults:
  - override /model: sgd
  - override /data: separable
data: {test_size: 1000}
model:
  sgd: {rate: 0.01, tolerance: 0.01}
pick: shuffle
epochs: 2000
repeats: 100

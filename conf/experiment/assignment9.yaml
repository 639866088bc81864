# @package _global_
# RPI CSCI 4100, assignment 9: an eighth-order Legendre transform, with λ chosen by leave-one-out.
defaults:
  - override /transform: legendre
  - override /model: regression
transform: {degree: 8}
model:
  regression: {ridge: [0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10]}
pair: 1vrest
train_size: 300
folds: loo
select: [model.regression.ridge]

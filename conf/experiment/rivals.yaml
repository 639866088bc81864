# @package _global_
# Does Pocket beat the averaged perceptron, logistic regression and least squares? On pixels, over
# 45 pairs, with each learner's settings chosen for each pair by ten-fold cross-validation.
defaults:
  - override /features: raw
  - override /model: [pocket, averaged, logistic, regression]
pair: all
folds: 10
iterations: [300, 3000]
model:
  pocket: {margin: [0, 300, 3000]}
  averaged: {margin: [0, 300, 3000]}
  logistic: {ridge: [0.1, 1, 10, 100]}
  regression: {ridge: [0.1, 1, 10, 100, 1000]}
select:
  - iterations
  - model.pocket.margin
  - model.averaged.margin
  - model.logistic.ridge
  - model.regression.ridge

# @package _global_
# Caltech CS156, homework 2: linear regression on a noisy circle, as a line and with degree 2.
defaults:
  - override /transform: poly
  - override /model: regression
  - override /data: circle
data: {size: 1000, test_size: 1000, noise: 0.1}
pair: outside v inside
transform: {degree: [1, 2]}
repeats: 1000

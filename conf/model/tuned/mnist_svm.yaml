# @package model
svm:
  C: 10
  gamma: 2.5

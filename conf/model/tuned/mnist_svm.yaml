# @package model
svm:
  C: 10
  kernel: gaussian
  gamma: 2.5
  width: null
  degree: 2

# @package model
defaults:
  - /model@_here_: svm
  - _self_
svm:
  gamma: 2.5

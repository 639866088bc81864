# @package _global_
# A Gaussian SVM on pixels, at the settings in model/svm.yaml.
defaults:
  - override /features: raw
  - override /model: svm
  - override /data: mnist
task: ovo

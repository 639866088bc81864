# @package _global_
# A Gaussian SVM on pixels. gamma was chosen by E_val with validation=0.2 train_size=16000.
defaults:
  - override /features: raw
  - override /model: tuned/mnist_svm
  - override /data: mnist
task: ovo

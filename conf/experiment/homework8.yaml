# @package _global_
# Caltech CS156, homework 8: an SVM with the kernel (1 + x·x′)² on intensity and symmetry.
defaults:
  - override /model: svm
model:
  svm: {kernel: poly, degree: 2, C: 0.01}
pair: [0vrest, 1vrest]

# @package _global_
# Chosen by E_val with validation=0.3; docs/results.md lists what was tried.
defaults:
  - override /features: gradients
  - override /transform: fourier
  - override /model: averaged
  - override /data: usps
task: ovo
augment: 8
pick: any
epochs: 10
transform: {components: 4000, gamma: 0.4}
model:
  averaged: {margin: 1}

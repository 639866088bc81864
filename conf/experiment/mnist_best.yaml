# @package _global_
# Chosen by E_val with validation=0.2; docs/results.md lists what was tried.
defaults:
  - override /features: gradients
  - override /transform: fourier
  - override /model: averaged
  - override /data: mnist
task: ovo
deskew: true
augment: 2
pick: any
epochs: 6
features: {grid: 7}
transform: {components: 3000, gamma: 0.4}
model:
  averaged: {margin: 1}

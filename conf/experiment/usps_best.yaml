# @package _global_
# Chosen by E_val with validation=0.3; docs/results.md lists what was tried.
defaults:
  - override /features: gradients
  - override /transform: tuned/usps_best
  - override /model: tuned/best
  - override /data: usps
task: ovo
augment: 8
pick: any
epochs: 10

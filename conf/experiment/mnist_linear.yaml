# @package _global_
# Pairwise linear classifiers on deskewed pixels. The margin was chosen by E_val with validation=0.2.
defaults:
  - override /features: raw
  - override /model: averaged
  - override /data: mnist
task: ovo
deskew: true
pick: any
epochs: 10

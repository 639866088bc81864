# @package _global_
# A few labels are flipped: PLA thrashes, and Pocket holds near the optimum.
defaults:
  - override /model: [pla, pocket, exact]
  - override /data: noisy
separability: true

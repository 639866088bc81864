# @package _global_
# A line exists, so PLA finds one and stops.
defaults:
  - override /model: pla
  - override /data: separable
iterations: 100000
separability: true

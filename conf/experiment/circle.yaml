# @package _global_
# No line fits a circle, and degree 2 does. transform.degree=1 shows the line failing.
defaults:
  - override /transform: poly
  - override /model: pocket
  - override /data: circle
iterations: 100000
separability: true

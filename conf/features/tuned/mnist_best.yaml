# @package features
name: gradients
directions: 12
grid: 7

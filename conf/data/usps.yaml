# @package _global_
defaults:
  - override /features: textbook
data:
  name: usps
pair: 1v5

# @package _global_
data:
  name: usps

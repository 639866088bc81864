# @package model
cnn:
  members: 9
  kernels: [3, 5, 7]
  channels: 16
  batch: 256
  rate: 0.004
  distortion: 1

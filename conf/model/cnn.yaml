cnn:
  members: 1     # networks in the committee
  kernels: [5]   # the members take these kernel sizes in turn
  channels: 6    # each layer is channels × (kernel − 1) / 2 wider than the last
  batch: 128
  rate: 0.004    # the peak of the one-cycle learning rate
  distortion: 1  # the strength of the random affine distortions

# @package _global_
defaults:
  - override /features: raw
data:
  name: table
  train: null # CSV, TSV, semicolons, white space or LIBSVM; may be gz, bz2, xz or zip
  test: null # a file with the same columns; null holds out test_fraction of train
  label: null # a name or a position from 0; null finds it (docs/own-data.md)
  target: auto # classes or real; auto takes words and a few whole numbers as classes
  header: null # whether the first row names the columns; null finds out
  decimal: auto # point (1,234.5) or comma (1.234,5)
  ignore: [] # columns to leave out, by name or position
  categorical: [] # columns to one-hot encode although they look like numbers
  image: false # each row is a square image, so that the image features apply
  test_fraction: 0.25 # the share of each class held out when there is no test file
  seed: 0 # chooses the held-out rows; null follows the run's seed
pair: null
standardize: true

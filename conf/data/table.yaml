# @package _global_
defaults:
  - override /features: raw
data:
  name: table
  train: null # text with separators, xlsx, Parquet, ARFF or LIBSVM; may be gz, bz2, xz or zip
  test: null # a file with the same columns; null holds out test_fraction of train
  label: null # a name, a position from 0, or a list of one-hot columns; null finds it (docs/own-data.md)
  target: auto # classes or real; auto takes words and a few whole numbers as classes
  header: null # whether the first row names the columns; null finds out
  separator: auto # comma, semicolon, tab, space, bar or colon
  decimal: auto # point (1,234.5) or comma (1.234,5)
  missing: fill # gaps: fill them from the training rows, drop their rows, or stop
  ignore: [] # columns to leave out, by name or position
  keep: [] # columns to use although they look like ids, dates, free text or the label
  categorical: [] # columns to one-hot encode although they look like numbers
  image: false # each row is a square image, so that the image features apply
  test_fraction: 0.25 # the share of each class held out when there is no test file
  seed: 0 # chooses the held-out rows; null follows the run's seed
pair: null
standardize: true

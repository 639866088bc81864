# The settings that depend on the data, for a data set whose own file does not give them.
defaults:
  - features: auto

pair: null         # the two classes that there are, or else all pairs
standardize: false

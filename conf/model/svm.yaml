svm:
  C: 10
  gamma: 1  # in units of scikit-learn's gamma="scale"

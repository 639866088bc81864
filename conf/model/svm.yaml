svm:
  C: 10
  kernel: gaussian  # or poly, (1 + x·x′)^degree, or linear
  gamma: 1          # the Gaussian's γ, in units of scikit-learn's gamma="scale"
  width: null       # an absolute γ, in place of gamma
  degree: 2

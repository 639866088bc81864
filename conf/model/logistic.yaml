logistic:
  ridge: 1  # λ in λ/2·‖w‖², not on the bias; scikit-learn's C is 1/λ

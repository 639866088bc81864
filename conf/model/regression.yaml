regression:
  ridge: 0  # weight decay λ, on the bias too

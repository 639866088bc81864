sgd:
  pick: ${pick}
  init: ${init}
  readout: ${readout}
  rate: 0.01
  tolerance: 0  # stop once an epoch moves the weights by less than this

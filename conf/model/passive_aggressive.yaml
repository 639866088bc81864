passive_aggressive:
  pick: ${pick}
  init: ${init}
  readout: ${readout}
  C: 1  # the largest step

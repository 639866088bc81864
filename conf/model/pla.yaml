pla:
  pick: ${pick}
  init: ${init}
  readout: ${readout}
  margin: 0  # update when y·(w·x) ≤ margin

pla:
  pick: ${pick}
  init: ${init}
  margin: 0  # update when y·(w·x) ≤ margin

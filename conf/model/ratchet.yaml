ratchet:  # always walks with pick=any
  init: ${init}
  margin: 0  # update when y·(w·x) ≤ margin

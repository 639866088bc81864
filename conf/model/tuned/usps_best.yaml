# @package model
passive_aggressive:
  pick: ${pick}
  init: ${init}
  readout: average
  C: 1

# @package model
averaged:
  pick: ${pick}
  init: ${init}
  margin: 1

# @package _global_
# The lecture's comparison. Its figures are one random run, so they are set beside 1,000 of ours.
pair: 1v5
pick: any
repeats: 1000
published:  # Learning From Data, lecture 3
  1v5 pla: {E_in: 0.0224, E_out: 0.0637}
  1v5 pocket: {E_in: 0.0045, E_out: 0.0189}

# @package _global_
# Every pair, PLA and Pocket, three budgets: 270 runs.
pair: all
iterations: [100, 1000, 10000]

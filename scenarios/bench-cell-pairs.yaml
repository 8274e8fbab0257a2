# Benchmark: the sum rate of 40 links that share 20 cells, from channel knowledge that is one block old.
extends: cell-pairs
trials: 200
# The best built-ins, as benchmarks/leaderboard.py has found them.
policies:
  - sum-rate
  - wmmse
  - equal-power

# Benchmark: edge learning from devices that hold different digits, scored by the formula for the error.
extends: lcpa-skewed
trials: 100
uplink:
  measure: false
  coherence_s: 0.02
  rank: {lowest: objective}
# The best built-ins, as benchmarks/leaderboard.py has found them.
policies:
  - lcpa-ahead
  - lcpa
  - lcpa-online

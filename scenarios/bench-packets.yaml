# Benchmark: calls, games and live video, with as few packets late as possible.
extends: packets
trials: 200
# The best built-ins, as benchmarks/leaderboard.py has found them.
policies:
  - {use: exp-pf, label: exp-pf-tuned, forget: 0.000662, average: capacity, violation: 0.000176}
  - {use: m-lwdf, label: m-lwdf-tuned, forget: 0.0013, average: capacity, violation: 0.402}
  - opportunistic

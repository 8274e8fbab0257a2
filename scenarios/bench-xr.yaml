# Benchmark: extended reality on 5G, with ten users a cell, which is more than any built-in policy satisfies.
extends: xr
trials: 20
downlink:
  users: {per_cell: 10, stay_s: 2.1}
# The best built-ins, as benchmarks/leaderboard.py has found them.
policies:
  - {use: exp-pf, label: exp-pf-tuned, forget: 0.00818, average: capacity, violation: 0.0066}
  - {use: m-lwdf, label: m-lwdf-tuned, forget: 0.000207, average: delivered, violation: 0.000677}
  - opportunistic

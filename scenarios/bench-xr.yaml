# Benchmark: extended reality on 5G, with ten users a cell, which is more than any built-in policy satisfies.
extends: xr
trials: 20
downlink:
  users: {per_cell: 10, stay_s: 2.1}

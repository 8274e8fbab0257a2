# Benchmark: a controller shares users and power between macro cells and small cells.
extends: hetnet
trials: 20
# The best built-ins, as benchmarks/leaderboard.py has found them.
policies:
  - {use: proportional-fair, controller: {use: soft-reuse, boost_db: 10.9}, label: soft-reuse-tuned}
  - {use: proportional-fair, controller: {use: load-balance}, label: load-balance}
  - {use: proportional-fair, controller: {use: range-extension}, label: range-extension}

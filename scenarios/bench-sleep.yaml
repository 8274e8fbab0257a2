# Benchmark: a controller saves energy by turning cells off, and files must still arrive in time.
extends: night
trials: 10
downlink:
  # The deadline is short beside the run, so that putting files off past the end of scoring gains under 1%.
  users: {arrivals_per_s: 20, duration_s: 85, deadline_s: 0.5}
# The best built-ins, as benchmarks/leaderboard.py has found them.
policies:
  - {use: proportional-fair, controller: {use: switch-off, max_load: 0.696, max_wait_s: 0.198, memory_s: 0.53}, label: switch-off-tuned}
  - {use: proportional-fair, controller: {use: range-extension, bias_db: 19.8}, label: range-extension-tuned}
  - {use: proportional-fair, controller: {use: load-balance, period_s: 2.46}, label: load-balance-tuned}

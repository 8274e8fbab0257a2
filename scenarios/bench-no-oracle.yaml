# Benchmark: files on the highway, with forecasts that are made from the past alone.
extends: highway
trials: 20
downlink:
  users: {duration_s: 80, warmup_s: 30}
  forecast: {by: analogues, gain_error_db: null, bandwidth_error: null}
# The best built-ins, as benchmarks/leaderboard.py has found them.
policies:
  - {use: opportunistic, label: opportunistic-tuned, last_frame: 0.966, risk: 0.671}
  - {use: optimal, label: optimal-tuned, rates: paper, guard: true}
  - {use: m-lwdf, label: m-lwdf-tuned, forget: 0.000103, average: capacity, violation: 0.00103}

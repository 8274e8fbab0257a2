# Benchmark: drivers compete for their best moments to download files, and an oracle tells their future rates.
extends: pra-busy
trials: 100
# The best built-ins, as benchmarks/leaderboard.py has found them.
policies:
  - {use: opportunistic, label: opportunistic-tuned, last_frame: 0.922, risk: 0.0334}
  - optimal
  - max-rate

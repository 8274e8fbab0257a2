# Benchmark: video in the least air time, without stalls or late starts. An oracle tells the future rates.
extends: video
trials: 20
downlink:
  users: {stay_s: 80}
# The best built-ins, as benchmarks/leaderboard.py has found them.
policies:
  - {use: opportunistic, label: opportunistic-tuned, last_frame: 0.349, risk: 0.0773}
  - optimal
  - {use: proportional-fair, label: proportional-fair-tuned, forget: 0.00504, average: capacity}

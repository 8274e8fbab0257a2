# Benchmark: a controller saves energy by turning cells off, and files must still arrive in time.
extends: night
trials: 20
downlink:
  users: {arrivals_per_s: 20, duration_s: 30}

# Benchmark: files on the highway, with forecasts that are made from the past alone.
extends: highway
trials: 20
downlink:
  users: {duration_s: 80, warmup_s: 30}
  forecast: {by: analogues, gain_error_db: null, bandwidth_error: null}

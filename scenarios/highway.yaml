# A highway with arriving requests, shadowing and imperfect forecasts.
trials: 20
downlink:
  cells: {count: 6}
  channel:
    shadowing: {sd_db: 6, decorrelation_m: 50}
  users:
    arrivals_per_s: 2
    duration_s: 300
    warmup_s: 60
    speed_mps: {uniform: [22, 36]}
    classes:
      urgent: {share: 0.3, file_mbyte: 0.2, deadline_s: 2}
      bulk: {share: 0.7, file_mbyte: 10, deadline_s: 60}
  forecast: {horizon_s: 30, replan_s: 5, gain_error_db: 3, bandwidth_error: 0.2}
policies:
  - edf
  - proportional-fair
  - optimal
  - opportunistic

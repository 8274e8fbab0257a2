# An hour in a city: 57 hexagonal cells that interfere, and about 50,000 requests.
trials: 4
bounds: false
downlink:
  cells: {layout: hex, count: 57}
  channel:
    path_loss: {model: uma-nlos, carrier_ghz: 3.5}
    noise_dbm: -92            # 20 MHz of thermal noise, and a noise figure of 9 dB
    shadowing: {}
    interference: true
  users:
    arrivals_per_s: 14
    duration_s: 3600
    warmup_s: 60
    speed_mps: {uniform: [1, 14]}
    classes:
      urgent: {share: 0.3, file_mbyte: 0.2, deadline_s: 2}
      bulk: {share: 0.7, file_mbyte: 10, deadline_s: 60}
policies:
  - edf
  - max-rate
  - proportional-fair
  - opportunistic

# Extended reality on 5G, after 3GPP TR 38.838: how many users can a cell carry with 90% of them satisfied?
trials: 4
bounds: false
clock: {slot_ms: 0.5, slots_per_frame: 2000}
downlink:
  cells:
    layout: hex
    count: 7
    sectors: 3
    wrap_around: true
    radius_m: 100
    antennas: 16
    power_w: 125              # 44 dBm in each 20 MHz
    bandwidth_mhz: 100
  channel:
    path_loss: {model: uma, carrier_ghz: 4}
    noise_dbm: -85            # 100 MHz of thermal noise, and a noise figure of 9 dB
    shadowing: {}
    indoor: 0.8
    interference: load
  link: {model: nr, harq_delay_ms: 2}
  users:
    stay_s: 5.1
    warmup_s: 0.1             # for the outer loop, and the reported interference
    drop: static
    speed_mps: 0.83           # 3 km/h, which sets the Doppler
    packets:                  # 60 frames a second at 30 Mbit/s, each due in 10 ms
      size_byte: {normal: {mean: 62500, sd: 6562.5, low: 31250, high: 93750}}
      interval_ms: 16.667
      jitter_ms: 2
      budget_ms: 10
  rank: {highest: satisfied, safe: []}
sweep:
  downlink.users.per_cell: [5, 6, 7, 8, 9]
policies:
  - proportional-fair
  - edf
  - m-lwdf

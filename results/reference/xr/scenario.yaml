seed: 1
trials: 4
first_trial: 0
bounds: false
clock: {slot_ms: 0.5, slots_per_frame: 2000}
downlink:
  cells:
    layout: hex
    count: 7
    sectors: 3
    antenna: {elements: 10, tilt_deg: 12.0, spread_deg: 0.0}
    wrap_around: true
    radius_m: 100.0
    antennas: 16
    power_w: 125.0
    bandwidth_mhz: 100.0
    residual_mhz: [100.0]
    residual_sd: 0.0
  channel:
    path_loss: {model: uma, carrier_ghz: 4.0, user_height_m: 1.5}
    noise_dbm: -85.0
    fading: {model: doppler, delay_spread_ns: 300.0, interferers: false}
    indoor: 0.8
    in_car: 0.0
    shadowing: {}
    interference: load
  users:
    stay_s: 5.1
    packets:
      size_byte:
        normal: {mean: 62500.0, sd: 6562.5, low: 31250.0, high: 93750.0}
      interval_ms: 16.667
      jitter_ms: 2.0
      budget_ms: 10.0
    per_cell: 5
    warmup_s: 0.1
    roads_m: [50.0, 100.0, 150.0]
    speed_mps: 0.83
    drop: static
    file_mbyte: 1.0
    deadline_s: 30.0
    grace_s: 30.0
  link: {model: nr, subbands: 17, data_symbols: 12, mcs_table: 2, cqi: exact, csi_period_ms: 5.0, csi_delay_ms: 2.0, 
      interference_average_ms: 100.0, bler_target: 0.1, harq_attempts: 4, harq_delay_ms: 2.0, loss_db: 0.0}
  forecast: {by: oracle, gain_error_db: 0.0, bandwidth_error: 0.0, correlation_s: 5.0}
  rank:
    highest: satisfied
    safe: []
policies: [proportional-fair, edf, m-lwdf]
sweep:
  downlink.users.per_cell: [5, 6, 7, 8, 9]

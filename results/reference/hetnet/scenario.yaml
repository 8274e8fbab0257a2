seed: 1
trials: 20
first_trial: 0
bounds: false
clock: {slot_ms: 1.0, slots_per_frame: 100}
downlink:
  cells:
    layout: hex
    count: 7
    sectors: 3
    antenna: {elements: 10, tilt_deg: 12.0, spread_deg: 0.0}
    wrap_around: true
    radius_m: 250.0
    antennas: 1
    power_w: 40.0
    bandwidth_mhz: 10.0
    residual_mhz: [10.0]
    residual_sd: 0.0
    small:
      per_cell: 4
      power_w: 1.0
      gain_dbi: 5.0
      path_loss: {model: log-distance, intercept_db: 50.6, slope_db: 36.7}
      energy: {awake_w: 13.6, slope: 4.0, sleep_w: 8.6, sleep_after_ms: 0.0, wake_ms: 50.0}
  channel:
    path_loss: {model: log-distance, intercept_db: 35.3, slope_db: 37.6}
    noise_dbm: -95.0
    fading: none
    indoor: 0.0
    in_car: 0.0
    shadowing: {sd_db: 8.0}
    interference: true
  users:
    stay_s: 2.0
    full_buffer: true
    count: 630
    warmup_s: 0.0
    roads_m: [50.0, 100.0, 150.0]
    speed_mps:
      uniform: [10.0, 25.0]
    drop: static
    hotspots: {share: 0.67, radius_m: 40.0}
    file_mbyte: 1.0
    deadline_s: 30.0
    grace_s: 30.0
  link: {model: shannon, subbands: 3, data_symbols: 12, mcs_table: 2, cqi: exact, csi_period_ms: 5.0, csi_delay_ms: 2.0, 
      interference_average_ms: 100.0, bler_target: 0.1, harq_attempts: 4, harq_delay_ms: 4.0, loss_db: 0.0}
  forecast: {by: oracle, gain_error_db: 0.0, bandwidth_error: 0.0, correlation_s: 5.0}
  rank:
    highest: utility
    safe: []
policies:
- proportional-fair
- {use: proportional-fair, controller: range-extension}
- {use: proportional-fair, controller: load-balance}
- {use: proportional-fair, controller: soft-reuse}

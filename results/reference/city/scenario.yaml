seed: 1
trials: 4
first_trial: 0
bounds: false
clock: {slot_ms: 10.0, slots_per_frame: 100}
downlink:
  cells:
    layout: hex
    count: 57
    sectors: 1
    antenna: {elements: 10, tilt_deg: 12.0}
    wrap_around: false
    radius_m: 250.0
    antennas: 8
    power_w: 40.0
    bandwidth_mhz: 20.0
    residual_mhz: [10.0, 5.0]
    residual_sd: 0.2
  channel:
    path_loss: {model: uma-nlos, carrier_ghz: 3.5, user_height_m: 1.5}
    noise_dbm: -92.0
    fading: rayleigh
    indoor: 0.0
    shadowing: {}
    interference: true
  users:
    arrivals_per_s: 14.0
    duration_s: 3600.0
    warmup_s: 60.0
    roads_m: [50.0, 100.0, 150.0]
    speed_mps:
      uniform: [1.0, 14.0]
    drop: moving
    file_mbyte: 1.0
    deadline_s: 30.0
    grace_s: 30.0
    classes:
      urgent: {share: 0.3, file_mbyte: 0.2, deadline_s: 2.0}
      bulk: {share: 0.7, file_mbyte: 10.0, deadline_s: 60.0}
  link: {model: shannon, subbands: 1, data_symbols: 12, mcs_table: 2, csi_period_ms: 5.0, csi_delay_ms: 2.0, 
      interference_average_ms: 100.0, bler_target: 0.1, harq_attempts: 4, harq_delay_ms: 4.0, loss_db: 0.0}
  forecast: {by: oracle, gain_error_db: 0.0, bandwidth_error: 0.0, correlation_s: 5.0}
policies: [edf, max-rate, proportional-fair, opportunistic]

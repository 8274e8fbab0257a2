seed: 1
trials: 10
first_trial: 0
bounds: true
clock: {slot_ms: 10.0, slots_per_frame: 100}
downlink:
  cells:
    layout: line
    count: 6
    sectors: 1
    antenna: {elements: 10, tilt_deg: 12.0, spread_deg: 0.0}
    wrap_around: false
    radius_m: 250.0
    antennas: 8
    power_w: 40.0
    bandwidth_mhz: 20.0
    residual_mhz: [10.0, 5.0]
    residual_sd: 0.2
  channel:
    path_loss: {model: log-distance, intercept_db: 36.8, slope_db: 36.7}
    edge_snr_db: 5.0
    fading: rayleigh
    indoor: 0.0
    in_car: 0.0
    shadowing: {sd_db: 6.0, decorrelation_m: 50.0}
    interference: false
  users:
    arrivals_per_s: 2.0
    duration_s: 300.0
    warmup_s: 60.0
    roads_m: [50.0, 100.0, 150.0]
    speed_mps:
      uniform: [22.0, 36.0]
    drop: moving
    file_mbyte: 1.0
    deadline_s: 30.0
    grace_s: 30.0
    classes:
      urgent: {share: 0.3, file_mbyte: 0.2, deadline_s: 2.0}
      bulk: {share: 0.7, file_mbyte: 10.0, deadline_s: 60.0}
  link: {model: shannon, subbands: 1, data_symbols: 12, mcs_table: 2, cqi: exact, csi_period_ms: 5.0, csi_delay_ms: 2.0, 
      interference_average_ms: 100.0, bler_target: 0.1, harq_attempts: 4, harq_delay_ms: 4.0, loss_db: 0.0}
  forecast: {by: oracle, horizon_s: 30.0, replan_s: 5.0, gain_error_db: 0.0, bandwidth_error: 0.2, correlation_s: 5.0}
policies: [edf, proportional-fair, optimal, opportunistic]
sweep:
  downlink.forecast.gain_error_db: [0, 3, 6, 10, 15, 20, 30]

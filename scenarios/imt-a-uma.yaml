# The IMT-Advanced calibration of 3GPP TR 36.814, annex A.2.2, in ITU-R M.2135's urban macro environment.
# imt-a-umi and imt-a-rma change only the environment. `netsim reproduce imt-a` runs all three.
trials: 10
bounds: false
clock: {slot_ms: 1, slots_per_frame: 1000}
downlink:
  cells:
    layout: hex
    count: 19
    sectors: 3
    wrap_around: true
    radius_m: 250             # sites are 500 m apart
    antenna:
      gain_dbi: 17
      h_deg: 70
      v_deg: 15
      floor_db: 20
      tilt_deg: 12
      spread_deg: 25.7        # M.2135's median without line of sight
    antennas: 2               # a user combines two, which gives the same SINR as a beam from two
    power_w: 39.81            # 46 dBm
    bandwidth_mhz: 10
  channel:
    path_loss: {model: itu-uma, carrier_ghz: 2}
    in_car: 1
    shadowing: {}
    noise_dbm: -97.46         # thermal noise in the 9 MHz that the PRBs fill, and a noise figure of 7 dB
    interference: true
    fading:
      model: doppler
      delay_spread_ns: 363    # its median without line of sight
      k_factor_db: 9          # its mean with line of sight
      interferers: true
  link:
    model: nr
    prbs: 50
    data_symbols: 10.5        # 14, less 3 for control, and 6 elements a PRB for pilots
    mcs_table: 1
    cqi: wideband
    csi_period_ms: 5
    csi_delay_ms: 6
    harq_attempts: 4
    harq_delay_ms: 8
  users:
    count: 570                # ten a cell on average
    full_buffer: true
    drop: static
    speed_mps: 8.33           # 30 km/h
    stay_s: 4
    warmup_s: 1               # for the outer loop
policies: [round-robin]

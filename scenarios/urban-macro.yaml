# 3GPP TR 38.901's urban macro calibration: 19 sites of three sectors, with ten full buffers a cell.
trials: 10
bounds: false
clock: {slot_ms: 1, slots_per_frame: 100}
downlink:
  cells:
    layout: hex
    count: 19
    sectors: 3
    wrap_around: true
    radius_m: 250             # sites are 500 m apart
    antenna: {elements: 10, tilt_deg: 12}
    antennas: 1
    power_w: 79.43            # 49 dBm
    bandwidth_mhz: 20
    residual_mhz: 20
    residual_sd: 0
  channel:
    path_loss: {model: uma, carrier_ghz: 6}
    indoor: 0.8
    shadowing: {}
    noise_dbm: -92            # 20 MHz of thermal noise, and a noise figure of 9 dB
    interference: true
  users:
    count: 570
    full_buffer: true
    stay_s: 2
    speed_mps: 0.83           # 3 km/h
policies:
  - round-robin
  - proportional-fair
  - max-rate

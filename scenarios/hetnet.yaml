# Seven sites of three sectors, each sector with four small cells, and 30 full buffers that mostly stand near those.
trials: 20
bounds: false
clock: {slot_ms: 1, slots_per_frame: 100}
downlink:
  cells:
    layout: hex
    count: 7
    sectors: 3
    wrap_around: true
    radius_m: 250             # sites are 500 m apart
    antennas: 1
    power_w: 40               # 46 dBm
    bandwidth_mhz: 10
    residual_mhz: 10
    residual_sd: 0
    small:
      per_cell: 4
      power_w: 1              # 30 dBm
      path_loss: {intercept_db: 50.6, slope_db: 36.7}
  channel:                    # both path losses are those of 3GPP TR 36.814 at 2 GHz, with 20 dB for walls
    path_loss: {intercept_db: 35.3, slope_db: 37.6}
    noise_dbm: -95            # 10 MHz of thermal noise, and a noise figure of 9 dB
    shadowing: {sd_db: 8}
    fading: none              # so that users' mean rates bound what any scheduler can give them
    interference: true
  link: {subbands: 3}
  users:
    count: 630
    hotspots: {share: 0.67, radius_m: 40}
    drop: static
    full_buffer: true
    stay_s: 2
  rank: {highest: utility, safe: []}
policies:
  - proportional-fair
  - {use: proportional-fair, controller: range-extension}
  - {use: proportional-fair, controller: load-balance}
  - {use: proportional-fair, controller: soft-reuse}

# The IMT-Advanced calibration in ITU-R M.2135's rural macro environment.
extends: imt-a-uma
downlink:
  cells:
    radius_m: 866             # sites are 1,732 m apart
    antenna: {tilt_deg: 6, spread_deg: 8.9}
  channel:
    path_loss: {model: itu-rma, carrier_ghz: 0.8}
    fading: {delay_spread_ns: 37, k_factor_db: 7}
  users:
    speed_mps: 33.33          # 120 km/h

# The IMT-Advanced calibration in ITU-R M.2135's urban micro environment.
extends: imt-a-uma
downlink:
  cells:
    radius_m: 100             # sites are 200 m apart
    antenna:
      spread_deg: 17.8        # M.2135's median indoors, where most users without line of sight are
    power_w: 12.59            # 41 dBm
  channel:
    path_loss: {model: itu-umi, carrier_ghz: 2.5}
    in_car: 0
    indoor: 0.5
    fading:
      delay_spread_ns: 240    # likewise
  users:
    speed_mps: 0.83           # 3 km/h

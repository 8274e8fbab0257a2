# 3GPP TR 38.901's urban micro calibration: as urban-macro, with low masts in the streets.
extends: urban-macro
downlink:
  cells:
    radius_m: 100             # sites are 200 m apart
    power_w: 25.12            # 44 dBm
  channel:
    path_loss: {model: umi, carrier_ghz: 6}
    noise_dbm: -92
  users:
    count: 570
    stay_s: 2

# Links that share 20 cells, with channel knowledge that is one block old: the set-up of "Deep Actor-Critic Learning
# for Distributed Power Control in Wireless Mobile Networks" (Nasir and Guo). On 1 MHz, Mbit/s read as bit/s/Hz.
uplink:
  pairs: {count: 40, cells: 20, radius_m: 400, speed_mps: {uniform: [0, 2.5]}, max_power_mw: 6310}  # 38 dBm
  path_loss: {intercept_db: 15.3, slope_db: 37.6}  # 128.1 dB at 1 km
  shadowing: {sd_db: 10}
  fading: {model: doppler, carrier_ghz: 2}
  coherence_s: 0.02
  csi_delay_s: 0.02
  max_sinr_db: 30
  noise_dbm: -114
  bandwidth_khz: 1000
  duration_s: 0.4
policies:
  - wmmse
  - sum-rate
  - power-net
  - equal-power

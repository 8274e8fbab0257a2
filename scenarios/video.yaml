# Video on pra's roads: 40 drivers watch for two minutes at 2 Mbit/s, each with a buffer of 30 s.
trials: 10
downlink:
  cells:
    energy: {}
  users:
    count: 40
    stay_s: 120
    video: {bitrate_mbps: 2, segment_s: 2, buffer_s: 30}
policies:
  - proportional-fair
  - edf
  - optimal
  - opportunistic

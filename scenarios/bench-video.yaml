# Benchmark: video in the least air time, without stalls or late starts. An oracle tells the future rates.
extends: video
trials: 20
downlink:
  users: {stay_s: 80}

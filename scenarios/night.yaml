# The network of hetnet at night: a few files, and cells that could be off.
extends: hetnet
trials: 10
clock: {slot_ms: 5, slots_per_frame: 20}
downlink:
  cells:
    energy: {}
  channel:
    interference: load
  users:
    arrivals_per_s: 10
    duration_s: 60
    warmup_s: 5
    full_buffer: null
    stay_s: null
    file_mbyte: 0.5
    deadline_s: 2
    grace_s: 2
  rank: {lowest: energy_j, safe: [missed]}
policies:
  - proportional-fair
  - {use: proportional-fair, controller: switch-off}

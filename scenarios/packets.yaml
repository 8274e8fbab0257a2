# Packets with delay budgets in slots of 1 ms: calls, games and live video share four busy cells.
trials: 20
bounds: false
clock: {slot_ms: 1, slots_per_frame: 1000}
downlink:
  cells: {antennas: 2}
  users:
    count: 56
    stay_s: 10
    classes:
      call: {share: 0.4, packets: {size_byte: 40, interval_ms: 20, budget_ms: 50}}
      game: {share: 0.3, packets: {size_byte: 500, interval_ms: {exponential: 15}, budget_ms: 20}}
      live:
        share: 0.3
        packets:
          size_byte: {normal: {mean: 12000, sd: 1260, low: 6000, high: 18000}}
          interval_ms: 33.3
          jitter_ms: 2
          budget_ms: 80
policies:
  - proportional-fair
  - edf
  - m-lwdf
  - exp-pf
  - max-weight
  - srpt

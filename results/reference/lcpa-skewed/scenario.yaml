seed: 1
trials: 50
first_trial: 0
bounds: true
clock: {slot_ms: 10.0, slots_per_frame: 100}
uplink:
  antennas: 4
  receiver: mrc
  csi_error: 0.0
  fading: rayleigh
  bandwidth_khz: 180.0
  power_budget_mw: 20.0
  duration_s: 0.2
  path_loss: {model: log-distance, intercept_db: 36.8, slope_db: 36.7}
  tasks:
    svm: {a: 5.2, b: 0.72, classifier: svm-digits, weight: 1.0, initial_samples: 10}
  devices:
  - task: svm
    count: 1
    path_loss_db: 105.0
    labels: [0, 1, 2]
  - task: svm
    count: 1
    path_loss_db: 95.0
    labels: [3, 4, 5, 6]
  - task: svm
    count: 1
    path_loss_db: 95.0
    labels: [6, 7, 8, 9]
  - task: svm
    count: 3
    path_loss_db: 100.0
    labels: [3, 5, 7, 9]
  measure: true
  schedule: quick
policies: [lcpa, max-min, sum-rate, equal-power]

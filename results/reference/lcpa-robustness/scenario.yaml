seed: 1
trials: 100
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
  duration_s: 5.0
  path_loss: {model: log-distance, intercept_db: 36.8, slope_db: 36.7}
  tasks:
    cnn:
      a: 3.65
      b: 0.49
      actual: {a: 7.3, b: 0.69}
      sample_bits: 6276.0
      weight: 1.0
      initial_samples: 300
    svm: {a: 5.2, b: 0.72, sample_bits: 324.0, weight: 1.2, initial_samples: 200}
  devices:
  - {task: cnn, count: 1, path_loss_db: 100.0}
  - {task: svm, count: 1, path_loss_db: 100.0}
  measure: false
  schedule: quick
policies: [lcpa, max-min]
sweep:
  uplink.tasks.cnn.a: [3.65, 7.3, 14.6]
  uplink.tasks.cnn.b: [0.49, 0.59, 0.69, 0.79, 0.89]

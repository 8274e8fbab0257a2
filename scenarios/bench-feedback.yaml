# Benchmark: edge learning on changing channels. Policies are told a wrong curve for the CNN, and get test results.
extends: lcpa-feedback
trials: 100
uplink:
  coherence_s: 0.25
  tasks:
    cnn: {a: 10, b: 0.6, actual: {a: 7.3, b: 0.69}, sample_bits: 6276, initial_samples: 300}
    svm: {a: 5.2, b: 0.72, weight: 1.2, sample_bits: 6276, initial_samples: 200}
  devices:
    - {task: cnn, path_loss_db: 80, count: 2}
    - {task: svm, path_loss_db: 80, count: 2}
  rank: {lowest: objective}
# The best built-ins, as benchmarks/leaderboard.py has found them.
policies:
  - lcpa-online
  - sum-rate
  - wmmse

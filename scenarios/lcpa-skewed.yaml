# Devices that hold different digits train one SVM. Only the farthest one has the digits 0, 1 and 2.
# The curve is the one that Wang et al. give. The SVM is really trained on the labels that were uploaded.
trials: 50
uplink:
  duration_s: 0.2
  measure: true
  tasks:
    svm: {a: 5.2, b: 0.72, classifier: svm-digits, initial_samples: 10}
  devices:
    - {task: svm, labels: [0, 1, 2], path_loss_db: 105}
    - {task: svm, labels: [3, 4, 5, 6], path_loss_db: 95}
    - {task: svm, labels: [6, 7, 8, 9], path_loss_db: 95}
    - {task: svm, labels: [3, 5, 7, 9], path_loss_db: 100, count: 3}
policies:
  - lcpa
  - max-min
  - sum-rate
  - equal-power

# What a wrong learning curve costs: policies are told another a and b for the CNN than the ones that score them.
# The bound knows the actual curve, so "objective above bound" is the price of the mistake.
extends: lcpa
uplink:
  tasks:
    cnn: {a: 7.3, b: 0.69, actual: {a: 7.3, b: 0.69}, sample_bits: 6276, initial_samples: 300}
    svm: {a: 5.2, b: 0.72, weight: 1.2, sample_bits: 324, initial_samples: 200}
policies:
  - lcpa
  - max-min
sweep:
  uplink.tasks.cnn.a: [3.65, 7.3, 14.6]
  uplink.tasks.cnn.b: [0.49, 0.59, 0.69, 0.79, 0.89]

# lcpa-measured with feedback: each second the edge tests the classifiers, and lcpa-online learns their curves.
# Each test is a training, so a trial takes about a minute.
extends: lcpa-measured
trials: 20
uplink:
  feedback: {every_s: 1, validation_samples: 1000}
policies:
  - lcpa-online
  - lcpa
  - max-min

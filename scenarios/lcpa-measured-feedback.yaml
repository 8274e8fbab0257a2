# lcpa-measured with feedback: each second the edge tests the classifiers, and lcpa-online learns their curves.
# Each test is a training, so this takes about half an hour on one core.
extends: lcpa-measured
trials: 50
uplink:
  feedback: {every_s: 1, validation_samples: 1000}
policies:
  - lcpa-online
  - lcpa
  - max-min

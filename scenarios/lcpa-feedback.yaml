# lcpa-robustness with feedback: four times a second the edge tests its models, and lcpa-online learns their curves.
# At a = 7.3 and b = 0.69 the policies are told the truth.
extends: lcpa-robustness
uplink:
  feedback: {every_s: 0.25, validation_samples: 1000}
policies:
  - lcpa-online
  - lcpa
  - max-min

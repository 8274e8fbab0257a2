# lcpa, scored by really training the CNN and the SVM on what was uploaded. It takes minutes.
# MNIST is downloaded once, unless uplink.mnist names a folder that holds it.
extends: lcpa
trials: 10
uplink:
  measure: true
policies:
  - lcpa
  - water-filling
  - max-min
  - sum-rate

# Predictive resource allocation: 40 drivers pass 4 cells, each with 30 s to download 1 Mbyte.
# The setting of "Structure of Deep Neural Networks with a Priori Information in Wireless Tasks" (Guo and Yang).
downlink: {}
policies:
  - edf
  - round-robin
  - max-rate
  - proportional-fair
  - optimal
  - opportunistic
  - dnn-supervised
  - dnn-unsupervised
  - price-net

# Both links: drivers download files from 4 cells, while devices in the first cell upload training data.
downlink:
  users:
    count: 40
    file_mbyte: 1
    deadline_s: 30
uplink:
  cell: 0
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
  - lcpa
  - lcpa-asymptotic
  - water-filling
  - max-min
  - sum-rate
  - equal-power

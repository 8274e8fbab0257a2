# The Gaussian interference channel: ten senders, each with its own receiver, ranked by their sum rate.
# Every gain is exponential with mean 1, and the caps and the noise are 1 mW. On 1 MHz, Mbit/s read as bit/s/Hz.
uplink:
  pairs: {count: 10}
  bandwidth_khz: 1000
policies:
  - wmmse
  - power-net
  - sum-rate
  - max-min
  - equal-power

# The Gaussian interference channel: each sender has its own receiver, every gain is exponential with mean 1, and the
# caps and the noise are 1 mW. On 1 MHz, a sum rate in Mbit/s reads as bit/s/Hz.
uplink:
  pairs: {count: 10}
  bandwidth_khz: 1000
policies:
  - wmmse
  - sum-rate
  - max-min
  - equal-power

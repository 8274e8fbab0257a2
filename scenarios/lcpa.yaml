# Edge learning: two devices share 20 mW to upload training data for a CNN and an SVM.
# The setting of "Learning Centric Power Allocation for Edge Intelligence" (Wang et al.).
uplink: {}
policies:
  - lcpa
  - lcpa-mm
  - lcpa-asymptotic
  - water-filling
  - max-min
  - sum-rate
  - equal-power

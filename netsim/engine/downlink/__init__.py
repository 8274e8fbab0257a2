"""The downlink: its state, the stages of a slot, plan following, scores and bounds."""

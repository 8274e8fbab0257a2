"""The uplink: its blocks, scores and bounds."""

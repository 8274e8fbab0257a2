"""The downlink's scores and bounds. docs/model.md defines them."""

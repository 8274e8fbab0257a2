"""A second downlink simulator, written to be checked by eye, which the engine has to agree with.

`radio`, `traffic`, `simulator` and `scores` are plain Python, and import nothing from netsim. `draws` hands them the
world's random numbers and the scenario's settings. `scenarios` makes the cases.
"""

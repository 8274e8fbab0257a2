"""The SimPy processes of both links, the slot loop, scores and bounds."""

"""The simulation of both links, with their scores and bounds."""

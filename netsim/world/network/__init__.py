"""The cells: where they stand, their antennas and their bandwidth."""

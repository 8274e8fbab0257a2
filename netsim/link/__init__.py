"""What a channel carries: rate formulas and receivers."""

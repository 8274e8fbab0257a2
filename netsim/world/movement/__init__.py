"""Where users are, and when."""

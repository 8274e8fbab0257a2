"""All that no policy can change: cells, movement, channels and traffic."""

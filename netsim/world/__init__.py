"""All that no policy can change: cells, movement, channels, requests and forecasts."""

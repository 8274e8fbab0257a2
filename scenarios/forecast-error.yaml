# Where prediction stops paying: the highway, with ever worse forecasts of the gain.
extends: highway
trials: 10
sweep:
  downlink.forecast.gain_error_db: [0, 3, 6, 10, 15, 20, 30]

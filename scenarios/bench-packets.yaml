# Benchmark: calls, games and live video, with as few packets late as possible.
extends: packets
trials: 50

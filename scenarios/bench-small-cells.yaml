# Benchmark: a controller shares users and power between macro cells and small cells.
extends: hetnet
trials: 20

# Benchmark: drivers compete for their best moments to download files, and an oracle tells their future rates.
extends: pra-busy
trials: 100

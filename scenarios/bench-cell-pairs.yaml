# Benchmark: the sum rate of 40 links that share 20 cells, from channel knowledge that is one block old.
extends: cell-pairs
trials: 200

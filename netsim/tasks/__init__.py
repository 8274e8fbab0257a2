"""The uplink's learning tasks: data sets, classifiers, learning curves and their fits."""

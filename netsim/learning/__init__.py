"""All of learned policies: base classes, batches, layers, samples, the training loop and weights."""

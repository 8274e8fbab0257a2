"""Samples, the training loop and the weight cache for learned policies."""

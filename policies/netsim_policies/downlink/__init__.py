"""Schedulers and planners."""

"""Compiling, caches, loading plug-ins, and progress."""

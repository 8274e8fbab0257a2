"""Power allocators."""

"""Tables of results, paired statistics, and the store."""

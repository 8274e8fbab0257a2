"""Tools around a run: checking, starter files, and reproducing the papers."""

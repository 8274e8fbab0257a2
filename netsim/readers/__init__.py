"""Reading every file that users bring, but for scenarios."""

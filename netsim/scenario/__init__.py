"""The scenario: its schema, its YAML, overrides and sweep points."""

"""The bundled scenarios, which go by their file names."""

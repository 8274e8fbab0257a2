"""The plug-in API: base classes, the views that they get, and the registry."""

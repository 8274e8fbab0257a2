"""The plug-in API: base classes, the views that they get, plan following, and the registry."""

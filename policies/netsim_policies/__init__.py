"""The built-in policies. They are ordinary plug-ins, and use only what netsim makes public."""

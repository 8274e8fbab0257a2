"""`netsim bench`: a frozen suite of tasks, on which any policy is scored beside the best built-in ones."""

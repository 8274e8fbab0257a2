"""The network under a controller: what it is shown, what it may decide, and the links that follow."""

"""The link on which a cell shares a slot among several users: at Shannon's rate, or in NR's transport blocks."""

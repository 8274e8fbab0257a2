"""How a cell shares a slot out, and what arrives: on one band, on subbands, or in NR's transport blocks."""

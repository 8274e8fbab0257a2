"""From the world's gains to users' links: the serving cell, the mean SINR, and each slot's SINR."""

"""What lies between a cell and a user: path loss, walls, shadowing, maps, fading and the carrier."""

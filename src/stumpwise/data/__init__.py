"""A user's table, from any library, as the matrix that trees read."""

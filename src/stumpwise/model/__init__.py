"""The fitted model: what training makes and everything else reads."""

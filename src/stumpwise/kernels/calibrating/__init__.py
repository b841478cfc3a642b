"""The inner loops of fitting a slope and offsets to votes."""

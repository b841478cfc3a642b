"""Making probabilities hold on rows that the model never saw."""

"""scikit-learn's conventions. Nothing below this layer imports scikit-learn."""

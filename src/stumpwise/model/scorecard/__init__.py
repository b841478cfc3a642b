"""Trees on one or two columns as tables of points, and back."""

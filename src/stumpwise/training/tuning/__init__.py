"""Fitting models on folds of the rows, and weighing them by their out-of-fold votes."""

"""Seeing into a model: Shapley values, margins, suspect rows and the effect of each column."""

"""A model as source text in another language."""

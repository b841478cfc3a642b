"""Turning rows into a model."""

"""Columns made from the given ones: how they are asked for, learned and computed."""

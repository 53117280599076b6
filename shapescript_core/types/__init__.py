"""Axes, dtypes, kinds and the types built from them; matching and broadcasting."""

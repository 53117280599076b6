"""A module for each sort of expression."""

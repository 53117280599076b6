"""A module for each sort of declaration."""

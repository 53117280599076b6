"""A module for each sort of statement."""

"""Brings a value to a type: its shape, its dtype and its kind."""

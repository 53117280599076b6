"""Hints and fixes for code that is written as in PyTorch."""

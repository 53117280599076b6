"""Errors as data, their wording, and their fixes."""

"""A program's files, items and symbols, and the cached queries about them."""

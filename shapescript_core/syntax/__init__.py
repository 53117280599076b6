"""Text to trees: `split` cuts a file into items, and `parser` parses one item."""

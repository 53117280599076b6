"""One call of one signature, of a built-in, a model or a chain."""

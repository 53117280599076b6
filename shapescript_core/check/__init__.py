"""Names, signatures and bodies: syntax tree in, typed code and diagnostics out."""

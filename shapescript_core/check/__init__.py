"""Names, signatures and bodies: syntax tree in, IR and diagnostics out."""

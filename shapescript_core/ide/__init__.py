"""One module for each editor feature, in offsets and strings. None knows the protocol."""

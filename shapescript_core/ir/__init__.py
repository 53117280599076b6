"""The intermediate representation: what a checked body does, as typed operations."""

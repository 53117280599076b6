"""Which declaration a name means, and which parameter an argument."""

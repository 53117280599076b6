"""What rules, expressions and statements all do with values: test, slice, walk and bind them."""

"""PyTorch's names and calls in our terms, as data that needs no checker."""

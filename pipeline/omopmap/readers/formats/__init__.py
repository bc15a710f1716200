"""One module for each kind of input. Each offers a `listing.Reader` named `read`."""

"""Finding wrong labels, and carrying out what a person decides about them."""

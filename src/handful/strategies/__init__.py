"""Ways to choose what to label next, one to a file."""

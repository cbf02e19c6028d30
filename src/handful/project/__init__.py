"""A user's folder and its store."""

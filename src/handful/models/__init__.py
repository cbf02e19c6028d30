"""Heads, networks, losses and the one trainer."""

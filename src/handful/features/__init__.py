"""Backbones, the feature cache, and the geometry of a pool."""

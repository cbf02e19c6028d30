"""Data sets, protocols and reports."""

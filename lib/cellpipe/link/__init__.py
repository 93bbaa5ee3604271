"""Linking masks into lineages."""

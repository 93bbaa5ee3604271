"""What the networks see: named columns without a scale, one module for each kind of row.

docs/extending-the-tracker.md shows how to add one.
"""

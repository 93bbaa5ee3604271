"""Tracking that obeys a person: rows of corrections, and masks edited in a viewer. Start reading at corrections.py."""

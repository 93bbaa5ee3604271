"""Changing masks: merging, splitting, and drawing them into gaps."""

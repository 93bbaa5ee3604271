"""Tracking a long movie in overlapping stretches of time, in fixed memory. Start reading at linker.py."""

"""Submissions to the Cell Tracking Challenge: their scripts, the program that they run, and their results."""

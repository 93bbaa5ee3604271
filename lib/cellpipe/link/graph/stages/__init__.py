"""The tracker's stages. Each is a function from one `State` to the next; tracker.py lists them in order."""

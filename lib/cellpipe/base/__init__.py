"""What every other package builds on: errors, parameters, and helpers for arrays, searches and threads."""

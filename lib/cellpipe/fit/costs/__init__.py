"""Fitting the graph tracker's cost model."""

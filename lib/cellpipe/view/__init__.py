"""Results to judge by eye: a web page, a lineage plot and an animation."""

"""Results to judge by eye: a web page on which to review and correct one, a lineage plot and an animation."""

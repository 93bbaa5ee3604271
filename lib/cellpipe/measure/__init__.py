"""Tables and selections that follow from a result."""

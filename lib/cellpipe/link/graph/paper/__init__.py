"""The graph tracker as in chapter 3 of Löffler's dissertation, with its position-only costs."""

"""The graph tracker with learned costs: small networks over scale-free features."""

"""The commands: each parses its options, reads, calls the library and writes."""

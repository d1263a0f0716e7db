"""The timed programs. Each function takes a size and a scale, and returns a `Case`."""

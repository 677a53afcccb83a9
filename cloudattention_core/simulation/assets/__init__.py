"""Build a mesh library from its sources. This needs the `simulation` extra."""

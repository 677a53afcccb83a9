"""The public models, and the objects and obstacles that follow from their labels."""

"""From points to network input: validation, orientation, ground plane, features."""

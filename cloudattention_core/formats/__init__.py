"""Bytes to arrays and back: messages, point files, bags and checkpoints."""

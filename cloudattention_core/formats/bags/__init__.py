"""Bags of every storage format, read as topics of serialized messages and written as MCAP."""

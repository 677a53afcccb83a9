"""Voxels, blocks, farthest points and neighbors: arrays in, indices out."""

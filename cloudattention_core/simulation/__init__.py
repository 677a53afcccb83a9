"""Sensors ray-cast over generated scenes of meshes, for training, the demo and the tests."""

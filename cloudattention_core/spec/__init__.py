"""What a model is, as typed data: its card, classes and architecture. No PyTorch."""

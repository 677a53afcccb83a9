"""The network outside this package's runtime: as a PyTorch module, and as ONNX."""

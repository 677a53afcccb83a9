"""CloudAttention (section III of the paper), with its parts under the paper's names."""

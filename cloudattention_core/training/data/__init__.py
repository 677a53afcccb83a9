"""Data sets, and the sampler and loader that turn them into batches."""

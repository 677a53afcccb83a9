# The shipped `shapes` model: a second run, on mixed shapes. First train shapes_first.yaml.
extends: shapes_first.yaml
augmentation:
  warp: 0.04
  mix: 0.35
training:
  start_from: runs/shapes_first
  epochs: 30
  batch: 48
  learning_rate: 0.002

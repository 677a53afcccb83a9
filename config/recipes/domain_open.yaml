# The shipped `domain_open` model, by which `auto_open` chooses. `make open-models`.
extends: domain.yaml
model:
  name: domain_open
data:
  layout: simulated
augmentation: {tilt: 6, warp: 0.3}
training: {start_from: null, epochs: 6}

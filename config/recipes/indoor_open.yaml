# The shipped `indoor_open` model: `indoor`'s classes, from simulation alone. `make open-models`.
extends: indoor.yaml
model:
  name: indoor_open
  features: [relief] # simulated colors mislead it on real frames
  calibration: {temperature: 1.3, offsets: {person: -1}}
data:
  layout: simulated
augmentation: {tilt: 5, mix: 0.1}
training: {epochs: 8, repeats: 3, learning_rate: 0.004}

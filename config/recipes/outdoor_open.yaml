# The shipped `outdoor_open` model: `outdoor`'s classes, from simulation alone. `make open-models`.
extends: outdoor.yaml
model:
  name: outdoor_open
  classes: # as `outdoor` has them, but for the vehicles' min_score
    - {name: road, labels: [40, 44, 60]}
    - {name: sidewalk, labels: [48]}
    - {name: terrain, labels: [72]}
    - {name: structure, labels: [50, 51, 52, 80, 81]}
    - {name: vegetation, labels: [70, 71]}
    - {name: vehicle, min_score: 0.3, labels: [10, 11, 13, 15, 16, 18, 20, 252, 256, 257, 258, 259]}
    - {name: person, labels: [30, 31, 32, 253, 254, 255]}
  calibration: {temperature: 1.8, offsets: {person: 0.3}}
data:
  layout: simulated
  ignore: unlisted
augmentation: {mix: 0.2, drop_beams: 0.1, truncate_people: 0}
training: {epochs: 12, learning_rate: 0.004}

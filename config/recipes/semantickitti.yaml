# SemanticKITTI's 19 benchmark classes, for the full data set. Sequence 08 is scored.
extends: outdoor.yaml
model:
  name: semantickitti
  classes:
    - {name: car, role: object, labels: [10, 252]}
    - {name: bicycle, role: object, labels: [11]}
    - {name: motorcycle, role: object, labels: [15]}
    - {name: truck, role: object, labels: [18, 258]}
    - {name: other-vehicle, role: object, labels: [20, 13, 16, 256, 257, 259]}
    - {name: person, role: object, labels: [30, 254]}
    - {name: bicyclist, role: object, labels: [31, 253]}
    - {name: motorcyclist, role: object, labels: [32, 255]}
    - {name: road, role: ground, labels: [40, 60]}
    - {name: parking, role: ground, labels: [44]}
    - {name: sidewalk, role: ground, labels: [48]}
    - {name: other-ground, role: ground, labels: [49]}
    - {name: building, labels: [50]}
    - {name: fence, labels: [51]}
    - {name: vegetation, labels: [70]}
    - {name: trunk, labels: [71]}
    - {name: terrain, role: ground, labels: [72]}
    - {name: pole, labels: [80]}
    - {name: traffic-sign, labels: [81]}
data: {balance_groups: 0, simulated_share: 0, simulated_objects: 0}
training: {epochs: 30}

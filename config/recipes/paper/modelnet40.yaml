# The paper's classification protocol (section IV): 1,024 points with normals.
extends: ../shapes_first.yaml
model:
  name: paper-modelnet40
  features: [position, normal]
data: {balance_groups: 0}
training: {epochs: 150, batch: 16, optimizer: lamb, learning_rate: 0.001, label_smoothing: 0}

# Fine-tune on your own labeled PLY, PCD or LAS files. Copy this, and list your classes.
extends: outdoor # a shipped model; use indoor in both places for rooms
model:
  name: mine
  classes: # label 0 in your files is the first, 1 the second, and so on
    - {name: ground, role: ground}
    - background
    - {name: pallet, role: object}
data:
  layout: folder
training:
  start_from: outdoor
  minutes: 10
  learning_rate: 0.002

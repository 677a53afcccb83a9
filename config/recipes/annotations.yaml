# Fine-tune on scans that you corrected or drew cuboids in. See docs/new-classes.md.
extends: indoor # a shipped model or a run; name the same one in both places
model:
  name: mine
  extra_classes: [] # such as {name: pallet, role: object}; they follow the model's own
data:
  layout: folder
augmentation: {mix: 0, depth_camera: 0, room_lidar: 0}
training:
  start_from: indoor
  minutes: 5
  learning_rate: 0.0004
  round_samples: 16

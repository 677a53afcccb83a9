# The shipped `domain` model, by which `auto` chooses. Its data is from tools/generate_domain_data.py,
# and tools/average_checkpoints.py then averages the run with `domain_open`.
model:
  name: domain
  task: scene
  classes: [indoor, outdoor]
  features: [relief]
  block_points: 1024
  scene: {voxel: 0.12}
  architecture:
    stages:
      - {tokens: 128, width: 48, pool_width: 32, radius: 3}
      - {tokens: 32, width: 64, pool_width: 48, radius: 10}
      - {tokens: 8, width: 64, pool_width: 48, radius: 30, global_heads: 2}
    head_width: 16

data:
  layout: simulated
  credits:
    - {name: The data of the indoor and outdoor models, authors: see their cards, terms: non-commercial}

augmentation:
  scale: 0.15
  tilt: 4
  jitter: 0.02
  thin: 0.15

training:
  start_from: domain_open
  epochs: 2
  batch: 32
  repeats: 2
  optimizer: soap
  learning_rate: 0.004
  warmup_steps: 30
  weight_decay: 0.1
  label_smoothing: 0.04
  round_samples: 256

# The first of the `shapes` model's two runs: ModelNet40's classes, from points alone.
model:
  name: shapes
  task: shape
  classes: [
    airplane, bathtub, bed, bench, bookshelf, bottle, bowl, car, chair, cone, cup, curtain, desk,
    door, dresser, flower_pot, glass_box, guitar, keyboard, lamp, laptop, mantel, monitor,
    night_stand, person, piano, plant, radio, range_hood, sink, sofa, stairs, stool, table, tent,
    toilet, tv_stand, vase, wardrobe, xbox,
  ]
  features: [position]
  block_points: 1024
  architecture:
    stages:
      - {tokens: 384, width: 64, pool_width: 48, radius: 0.3}
      - {tokens: 96, width: 128, pool_width: 64, radius: 0.6, global_heads: 2}
      - {tokens: 24, width: 192, pool_width: 96, radius: 1.2, global_heads: 4}
    head_width: 256

data:
  layout: modelnet
  balance_groups: 0.4
  credits:
    - {name: ModelNet40, authors: Wu et al. 2015, terms: academic research}

augmentation:
  turn: none
  scale: 0.25
  tilt: 0
  jitter: 0.005
  thin: 0.2

training:
  epochs: 40
  batch: 32
  optimizer: soap
  learning_rate: 0.003
  warmup_steps: 100
  weight_decay: 0.1
  label_smoothing: 0.15
  round_samples: 512

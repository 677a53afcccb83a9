# The shipped `indoor` model: rooms, with or without color.
model:
  name: indoor
  task: scene
  domain: indoor
  classes: # S3DIS's, in its order, and then person
    - {name: ceiling, color: [190, 200, 215]}
    - {name: floor, role: ground, color: [120, 110, 150]}
    - {name: wall, color: [240, 205, 130]}
    - {name: beam, color: [170, 110, 50]}
    - {name: column, color: [235, 130, 215]}
    - {name: window, color: [110, 220, 240]}
    - {name: door, color: [240, 130, 40]}
    - {name: table, role: object, min_score: 0.6, min_size: 0.3, color: [50, 140, 255]}
    - {name: chair, role: object, min_score: 0.6, min_size: 0.3, color: [255, 220, 0]}
    - {name: sofa, role: object, min_score: 0.6, min_size: 0.3, color: [160, 70, 220]}
    - {name: bookcase, role: object, min_score: 0.6, min_size: 0.3, color: [40, 150, 70]}
    - {name: board, color: [175, 215, 110]}
    - {name: clutter, color: [130, 130, 130]}
    - {name: person, role: object, spacing: 0.45, min_score: 0.45, color: [255, 50, 50]}
  features: [relief, rgb]
  block_points: 6144
  scene: {voxel: 0.06, overlap: 0.15}
  architecture:
    stages:
      - {tokens: 768, width: 48, pool_width: 48, radius: 0.4}
      - {tokens: 192, width: 96, pool_width: 64, radius: 0.8}
      - {tokens: 48, width: 128, pool_width: 80, radius: 1.6}
      - {tokens: 16, width: 160, pool_width: 96, radius: 3.2, global_heads: 2}
    head_width: 48
  calibration:
    temperature: 1.3
    offsets: {beam: 0.5, column: 0.5, window: 0.5, sofa: 0.5, board: 0.5} # the rare classes

data:
  layout: s3dis
  supplements:
    - {directory: nyu, layout: nyu, share: 0.5}
    - {directory: simulated_indoor, layout: simulated, share: 0.3}
  meshes: meshes.npz
  test_groups: [Area_5]
  inserted_people: 3
  credits:
    - {name: S3DIS, authors: Armeni et al. 2016, terms: non-commercial research}
    - {name: NYU Depth v2, authors: Silberman et al. 2012; Gupta et al. 2013, terms: research only}
    - {name: Sweet Home 3D's furniture catalogs, authors: "Scopia, Kator Legaz, Reallusion, Blend Swap's artists", terms: CC0 and CC BY 3.0}
    - {name: Anny, authors: NAVER; MakeHuman, terms: CC0}

augmentation:
  scale: 0.15
  tilt: 3
  jitter: 0.005
  warp: 0.08
  mix: 0.25
  thin: 0.15
  depth_camera: 0.12
  room_lidar: 0.1
  drop_colour: 0.35

training:
  epochs: 827
  batch: 10
  repeats: 2
  optimizer: soap
  learning_rate: 0.003
  warmup_steps: 50
  weight_decay: 0.1
  lovasz: 1
  round_samples: 64

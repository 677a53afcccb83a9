# The shipped `outdoor` model: LiDAR scenes from any sensor. docs/training.md explains each key.
model:
  name: outdoor
  task: scene
  domain: outdoor
  classes: # `labels` are SemanticKITTI's raw ids
    - {name: road, role: ground, color: [120, 110, 150], labels: [40, 44, 60]}
    - {name: sidewalk, role: ground, color: [235, 130, 215], labels: [48]}
    - {name: terrain, role: ground, color: [175, 215, 110], labels: [72]}
    - {name: structure, color: [240, 185, 70], labels: [50, 51, 52, 80, 81]}
    - {name: vegetation, color: [40, 150, 70], labels: [70, 71]}
    - {name: vehicle, role: object, gap: 0.8, min_score: 0.52, footprint: [3.9, 1.7], color: [50, 140, 255], labels: [10, 11, 13, 15, 16, 18, 20, 252, 256, 257, 258, 259]}
    - {name: person, role: object, spacing: 0.45, min_score: 0.45, color: [255, 50, 50], labels: [30, 31, 32, 253, 254, 255]}
  features: [relief, intensity]
  block_points: 6144
  scene: {voxel: 0.2, coarsen: true}
  architecture:
    stages:
      - {tokens: 768, width: 48, pool_width: 48, radius: 2}
      - {tokens: 192, width: 96, pool_width: 64, radius: 4}
      - {tokens: 48, width: 128, pool_width: 80, radius: 8}
      - {tokens: 16, width: 160, pool_width: 96, radius: 16, global_heads: 2}
  calibration: {temperature: 1.8, offsets: {person: -0.3}} # people are too common in training

data:
  layout: semantickitti
  supplements:
    - {directory: boxes, layout: boxes, share: 0.3}
    - {directory: simulated_outdoor, layout: simulated, share: 0.36}
  meshes: meshes.npz
  test_groups: ["08"]
  ignore: unlisted
  balance_groups: 1
  simulated_objects: 30
  pasted_objects: 16
  credits:
    - {name: SemanticKITTI and KITTI, authors: Behley et al. 2019; Geiger et al. 2012, terms: CC BY-NC-SA}
    - {name: nuScenes-lidarseg, authors: Caesar et al. 2020; Fong et al. 2021, terms: CC BY-NC-SA}
    - {name: PandaSet, authors: Hesai and Scale AI; Xiao et al. 2021, terms: "CC BY, with further terms"}
    - {name: Argoverse 2 and Lyft Level 5, authors: Wilson et al. 2021; Kesten et al. 2019, terms: CC BY-NC-SA}
    - {name: Sweet Home 3D's furniture catalogs, authors: "Scopia, Kator Legaz, Reallusion, Blend Swap's artists", terms: CC0 and CC BY 3.0}
    - {name: Anny, authors: NAVER; MakeHuman, terms: CC0}

augmentation:
  scale: 0.12
  tilt: 2.5
  jitter: 0.01
  warp: 1
  mix: 0.3
  thin: 0.15
  sweep_errors: 0.5
  drop_beams: 0.25
  crop_view: 0.15
  crop_height: 0.15
  truncate_people: 0.3
  drop_intensity: 0.35
  saturate_intensity: 0.12

training:
  epochs: 120
  batch: 10
  repeats: 3
  optimizer: soap
  learning_rate: 0.003
  warmup_steps: 50
  weight_decay: 0.1
  lovasz: 1
  full_voxel: 8
  round_samples: 48

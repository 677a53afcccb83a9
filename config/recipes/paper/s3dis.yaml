# The paper's scene protocol (section IV): 1 m blocks of 4,096 points, tested on Area 5.
extends: ../indoor.yaml
model:
  name: paper-s3dis
  classes:
    [ceiling, floor, wall, beam, column, window, door, table, chair, sofa, bookcase, board, clutter]
  block_points: 4096
  scene: {voxel: 0.02, column: 1.0}
  architecture:
    stages:
      - {tokens: 1024, width: 48, pool_width: 48, radius: 0.15}
      - {tokens: 256, width: 96, pool_width: 64, radius: 0.3}
      - {tokens: 64, width: 160, pool_width: 96, radius: 0.6, global_heads: 2}
data:
  supplements: []
  meshes: null
  inserted_people: 0
  credits: [{name: S3DIS, authors: Armeni et al. 2016, terms: non-commercial research}]
augmentation: {warp: 0, mix: 0, depth_camera: 0, room_lidar: 0}
training:
  {epochs: 200, batch: 16, repeats: 1, optimizer: lamb, learning_rate: 0.001, lovasz: 0, round_samples: 8}

# Preset for a 3D LiDAR outdoors. default.yaml explains every parameter.
/**/cloudattention:
  ros__parameters:
    model: outdoor
    range:
      min: 0.5  # nearer returns are mostly the sensor's own housing

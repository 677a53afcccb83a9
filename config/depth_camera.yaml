# Preset for a depth camera indoors. default.yaml explains every parameter.
/**/cloudattention:
  ros__parameters:
    model: indoor
    range:
      min: 0.15
      max: 8.0  # depth noise grows with the square of the range

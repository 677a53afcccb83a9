# A row of the paper's Table V: all three.
extends: shapenetpart.yaml
model:
  architecture: {lau: true, gau: true, mst: true}

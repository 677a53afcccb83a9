# A row of the paper's Table V: GAU alone.
extends: shapenetpart.yaml
model:
  architecture: {lau: false, mst: false}

# A row of the paper's Table V: LAU alone.
extends: shapenetpart.yaml
model:
  architecture: {gau: false, mst: false}

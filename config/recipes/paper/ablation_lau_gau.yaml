# A row of the paper's Table V: LAU and GAU.
extends: shapenetpart.yaml
model:
  architecture: {mst: false}

"""`cloudattention add-class`: teach a model an object from its meshes, with no labeled data."""

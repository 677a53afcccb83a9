# The paper's part protocol (section IV): 2,048 points with normals, and all 50 parts.
extends: ../parts.yaml
model:
  name: paper-shapenetpart
  features: [position, normal]
  classes: # in ShapeNetPart's order, and by its numbers
    - {name: airplane 1, category: airplane}
    - {name: airplane 2, category: airplane}
    - {name: airplane 3, category: airplane}
    - {name: airplane 4, category: airplane}
    - {name: bag 1, category: bag}
    - {name: bag 2, category: bag}
    - {name: cap 1, category: cap}
    - {name: cap 2, category: cap}
    - {name: car 1, category: car}
    - {name: car 2, category: car}
    - {name: car 3, category: car}
    - {name: car 4, category: car}
    - {name: chair 1, category: chair}
    - {name: chair 2, category: chair}
    - {name: chair 3, category: chair}
    - {name: chair 4, category: chair}
    - {name: earphone 1, category: earphone}
    - {name: earphone 2, category: earphone}
    - {name: earphone 3, category: earphone}
    - {name: guitar 1, category: guitar}
    - {name: guitar 2, category: guitar}
    - {name: guitar 3, category: guitar}
    - {name: knife 1, category: knife}
    - {name: knife 2, category: knife}
    - {name: lamp 1, category: lamp}
    - {name: lamp 2, category: lamp}
    - {name: lamp 3, category: lamp}
    - {name: lamp 4, category: lamp}
    - {name: laptop 1, category: laptop}
    - {name: laptop 2, category: laptop}
    - {name: motorbike 1, category: motorbike}
    - {name: motorbike 2, category: motorbike}
    - {name: motorbike 3, category: motorbike}
    - {name: motorbike 4, category: motorbike}
    - {name: motorbike 5, category: motorbike}
    - {name: motorbike 6, category: motorbike}
    - {name: mug 1, category: mug}
    - {name: mug 2, category: mug}
    - {name: pistol 1, category: pistol}
    - {name: pistol 2, category: pistol}
    - {name: pistol 3, category: pistol}
    - {name: rocket 1, category: rocket}
    - {name: rocket 2, category: rocket}
    - {name: rocket 3, category: rocket}
    - {name: skateboard 1, category: skateboard}
    - {name: skateboard 2, category: skateboard}
    - {name: skateboard 3, category: skateboard}
    - {name: table 1, category: table}
    - {name: table 2, category: table}
    - {name: table 3, category: table}
data:
  balance_groups: 0
  group_weights: {car: 1}
  credits: [{name: ShapeNetPart, authors: Yi et al. 2016; Chang et al. 2015, terms: non-commercial research}]
augmentation: {turn: none, warp: 0, keep_square: 0, lay_down: 0}
training: {epochs: 200, batch: 16, optimizer: lamb, learning_rate: 0.001, lovasz: 0}

# The shipped `parts` model: ShapeNetPart's 50 parts of 16 categories.
model:
  name: parts
  task: parts
  default_category: car
  classes: # `labels` are ShapeNetPart's. The car's parts keep the ids and names of 0.1.0.
    - {name: roof, category: car, labels: [8], color: [240, 185, 70]}
    - {name: hood, category: car, labels: [9], color: [255, 50, 50]}
    - {name: wheel, category: car, labels: [10], color: [40, 150, 70]}
    - {name: body, category: car, labels: [11], color: [50, 140, 255]}
    - {name: airplane_body, category: airplane, labels: [0]}
    - {name: airplane_wing, category: airplane, labels: [1]}
    - {name: airplane_tail, category: airplane, labels: [2]}
    - {name: airplane_engine, category: airplane, labels: [3]}
    - {name: bag_handle, category: bag, labels: [4]}
    - {name: bag_body, category: bag, labels: [5]}
    - {name: cap_crown, category: cap, labels: [6]}
    - {name: cap_peak, category: cap, labels: [7]}
    - {name: chair_back, category: chair, labels: [12]}
    - {name: chair_seat, category: chair, labels: [13]}
    - {name: chair_leg, category: chair, labels: [14]}
    - {name: chair_arm, category: chair, labels: [15]}
    - {name: earphone_cup, category: earphone, labels: [16]}
    - {name: earphone_headband, category: earphone, labels: [17]}
    - {name: earphone_cable, category: earphone, labels: [18]}
    - {name: guitar_head, category: guitar, labels: [19]}
    - {name: guitar_neck, category: guitar, labels: [20]}
    - {name: guitar_body, category: guitar, labels: [21]}
    - {name: knife_blade, category: knife, labels: [22]}
    - {name: knife_handle, category: knife, labels: [23]}
    - {name: lamp_base, category: lamp, labels: [24]}
    - {name: lamp_shade, category: lamp, labels: [25]}
    - {name: lamp_canopy, category: lamp, labels: [26]}
    - {name: lamp_pole, category: lamp, labels: [27]}
    - {name: laptop_keyboard, category: laptop, labels: [28]}
    - {name: laptop_screen, category: laptop, labels: [29]}
    - {name: motorbike_tank, category: motorbike, labels: [30]}
    - {name: motorbike_seat, category: motorbike, labels: [31]}
    - {name: motorbike_wheel, category: motorbike, labels: [32]}
    - {name: motorbike_handlebar, category: motorbike, labels: [33]}
    - {name: motorbike_light, category: motorbike, labels: [34]}
    - {name: motorbike_frame, category: motorbike, labels: [35]}
    - {name: mug_handle, category: mug, labels: [36]}
    - {name: mug_body, category: mug, labels: [37]}
    - {name: pistol_barrel, category: pistol, labels: [38]}
    - {name: pistol_grip, category: pistol, labels: [39]}
    - {name: pistol_trigger, category: pistol, labels: [40]}
    - {name: rocket_body, category: rocket, labels: [41]}
    - {name: rocket_fin, category: rocket, labels: [42]}
    - {name: rocket_nose, category: rocket, labels: [43]}
    - {name: skateboard_wheel, category: skateboard, labels: [44]}
    - {name: skateboard_deck, category: skateboard, labels: [45]}
    - {name: skateboard_truck, category: skateboard, labels: [46]}
    - {name: table_top, category: table, labels: [47]}
    - {name: table_leg, category: table, labels: [48]}
    - {name: table_support, category: table, labels: [49]}
  features: [position, surface]
  block_points: 2048
  architecture:
    stages:
      - {tokens: 512, width: 48, pool_width: 48, radius: 0.2}
      - {tokens: 128, width: 96, pool_width: 48, radius: 0.4}
      - {tokens: 32, width: 128, pool_width: 80, radius: 0.8, global_heads: 2}
    head_width: 48

data:
  layout: shapenetpart
  up: "y"
  balance_groups: 0.4
  group_weights: {car: 7} # their labels are the data set's own, and they are the most used
  credits:
    - {name: ShapeNetPart, authors: Yi et al. 2016; Chang et al. 2015, terms: non-commercial research}
    - {name: A public PointNet++'s predictions for 875 of those shapes, authors: Qi et al. 2017, terms: non-commercial research}

augmentation:
  scale: 0.15
  tilt: 3
  jitter: 0.002
  warp: 0.03
  keep_square: 0.5
  lay_down: 0.4
  thin: 0.2

training:
  epochs: 340
  batch: 16
  optimizer: soap
  learning_rate: 0.003
  warmup_steps: 50
  weight_decay: 0.05
  lovasz: 1
  round_samples: 256

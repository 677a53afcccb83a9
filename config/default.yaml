# Every parameter of the node, at its default. Copy this file and pass it as params_file:=.
/**/cloudattention:
  ros__parameters:
    topics: [points]    # one for each sensor
    model: auto         # auto follows the scene, as does auto_open for commercial use; or one model
    device: auto        # auto, cpu, cuda or cuda:N
    threads: 0          # most CPU cores to use; 0 is all, up to 8
    autostart: true     # false waits for a lifecycle manager
    max_age: 0.0        # seconds after its stamp at which a scan is dropped; 0 is never
    up: auto            # the cloud's up axis (z, -z, y, -y, x, -x); auto asks TF, then REP 103

    frames:
      base: base_link   # the robot's level frame
      odom: odom        # a fixed frame for the tracks and the costmap
      wait: 0.05        # seconds to wait for a moving mount's transform

    range:              # meters from the sensor; other points get the label 255
      min: 0.0
      max: 0.0          # 0 is no limit
    body:               # corners of a box around the robot, in the base frame; likewise
      min: [0.0, 0.0, 0.0]
      max: [0.0, 0.0, 0.0]

    obstacles:
      classes: [ground]     # what ~/obstacles may lose: class names, or "ground" for the model's own
      height: 0.0           # meters over the local ground; 0 is 0.08 outdoors and 0.04 indoors
      min_probability: 0.4  # a less certain ground point stays

    objects:
      min_score: 0.0
      classifier: ""    # a shape model, such as shapes, that adds a hypothesis to each object

    costmap:
      size: 30.0        # meters along each side
      resolution: 0.1
      max_step: 0.1     # meters; a higher curb or a deeper drop-off is lethal
      max_height: 2.0   # meters over the ground; the robot passes under anything higher
      costs: ["sidewalk=20", "terrain=50"]  # from 0 to 100; the other ground classes cost 0

    record: ""          # the directory of a new bag
    record_topics: [labeled, obstacles, colored, markers, objects, tracks, costmap]

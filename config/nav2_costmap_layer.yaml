# Merge into Nav2's parameters. The local costmap takes ~/costmap as it is: obstacles, curbs and
# drop-offs are lethal, and each ground class has the cost that `costmap.costs` gives it.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom  # the node's frames.odom; the layer ignores the rotation of a grid's origin
      robot_base_frame: base_link
      rolling_window: true  # otherwise each grid would resize the whole costmap
      width: 10  # meters; at most costmap.size, less 2
      height: 10
      resolution: 0.1
      trinary_costmap: false  # keeps costs of 1 to 98, which Nav2 scales to its own 0 to 254
      lethal_cost_threshold: 100
      track_unknown_space: true  # otherwise what was never seen would be free
      plugins: [cloudattention_layer, inflation_layer]
      cloudattention_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /cloudattention/costmap
        map_subscribe_transient_local: true  # reliable and latched, as the node publishes it
        footprint_clearing_enabled: true  # no sensor sees the ground under the robot
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer

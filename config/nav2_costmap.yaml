# Merge into Nav2's parameters. The costmap marks from ~/obstacles, which has no ground, and clears
# from the raw cloud, whose rays to the ground show where space is free.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -1.0  # the ground is already gone, and may slope down
        observation_sources: obstacles raw
        obstacles:
          topic: /cloudattention/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -1.0
          max_obstacle_height: 2.0
          obstacle_max_range: 10.0
        raw:
          topic: /velodyne_points  # the topic given to points:=
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -1.0
          max_obstacle_height: 2.0
          raytrace_max_range: 12.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer

# Only if Nav2 is to manage the node's lifecycle: set the node's autostart to false, and start a
# lifecycle manager of this name. The node has no bond, so the manager must not wait for one.
lifecycle_manager_cloudattention:
  ros__parameters:
    autostart: true
    node_names: [cloudattention]
    bond_timeout: 0.0

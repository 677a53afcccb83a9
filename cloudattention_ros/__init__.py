"""The ROS 2 shell around `cloudattention_core.pipeline`: parameters, topics and diagnostics."""

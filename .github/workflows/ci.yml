name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  without-ros:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
      - run: .ci/run
        env:
          UV_TORCH_BACKEND: cpu

  ros:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    container:
      image: ros:${{ matrix.distro }}-ros-base
      options: --shm-size 1g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install the ROS dependencies
        run: apt-get update && rosdep update && rosdep install -y --from-paths .
      - name: Build and test
        env:
          UV_TORCH_BACKEND: cpu
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          colcon build
          make .venv/ready
          source install/setup.bash
          source .venv/bin/activate
          make test

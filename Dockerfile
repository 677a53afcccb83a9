# docker build -t cloudattention . && docker run --rm --network host --ipc host cloudattention
FROM ros:jazzy-ros-base

WORKDIR /ws
COPY package.xml requirements.txt src/cloudattention_ros/
RUN apt-get update && rosdep update \
    && rosdep install -y --from-paths src --dependency-types exec --skip-keys rviz2 \
    && rm -rf /var/lib/apt/lists/*

# ROS's own extensions are built against NumPy 1. Leave out --index-url for a CUDA build of PyTorch.
ENV PATH=/opt/venv/bin:$PATH
RUN python3 -m venv --system-site-packages /opt/venv \
    && pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu torch \
    && pip install --no-cache-dir "numpy<2" -r src/cloudattention_ros/requirements.txt

COPY . src/cloudattention_ros
RUN . /opt/ros/jazzy/setup.sh && colcon build \
    && sed -i '/^exec/i source /ws/install/setup.bash' /ros_entrypoint.sh

CMD ["ros2", "launch", "cloudattention_ros", "segment.launch.py"]

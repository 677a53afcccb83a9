import os

import pytest
import torch
from hypothesis import settings

from cloudattention_core import Segmenter
from cloudattention_core.simulation.lidar import Lidar
from cloudattention_core.simulation.street import generate_street
from tools.local_ros import isolate_ros_domain

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
isolate_ros_domain()
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def isolate_user_directories(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("log"))


@pytest.fixture(scope="session")
def outdoor():
    return Segmenter.load("outdoor", "cpu")


@pytest.fixture(scope="session")
def sweep():
    return Lidar(32, 900, -25, 5).sweep(generate_street(3))

"""The `play_node` executable."""

import sys

from cloudattention_ros.process import run_node


def main() -> int:
    return run_node("cloudattention_ros.player", "Player")


if __name__ == "__main__":
    sys.exit(main())

"""The `segment_node` executable."""

import sys

from cloudattention_ros.process import run_node


def main() -> int:
    return run_node("cloudattention_ros.node", "SegmentNode")


if __name__ == "__main__":
    sys.exit(main())

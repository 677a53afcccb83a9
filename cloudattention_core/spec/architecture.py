"""The sizes and switches that the paper leaves open."""

from itertools import pairwise
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from cloudattention_core.settings import Settings

HEAD_WIDTH = 16  # channels of one attention head; trained weights depend on it
MAX_NEIGHBORS = 16

Width = Annotated[int, Field(gt=0, le=2048, multiple_of=HEAD_WIDTH)]
NeighborCount = Annotated[int, Field(gt=0, le=MAX_NEIGHBORS)]


class Stage(Settings):
    tokens: PositiveInt
    width: Width  # channels of a token
    pool_width: Width  # channels of MST's shared linear layer
    radius: PositiveFloat  # of MST's ball, in the cloud's units
    global_heads: int = Field(0, ge=0)  # GAU's heads; 0 leaves this stage without one


class Architecture(Settings):
    stages: tuple[Stage, ...] = Field(min_length=1)
    scales: tuple[NeighborCount, ...] = Field((1, 6, 16), min_length=1)  # K1 < K2 < ...
    neighbours: NeighborCount = 16  # LAU's K, spelled as stored cards have it
    head_width: Width = 32  # channels of the last hidden layer, for each point or for the shape
    mst: bool = True  # off: pool at the largest K only
    lau: bool = True
    gau: bool = True

    @model_validator(mode="after")
    def _check_order(self) -> "Architecture":
        if any(a >= b for a, b in pairwise(self.scales)):
            raise ValueError("scales must increase")
        if any(a.tokens <= b.tokens for a, b in pairwise(self.stages)):
            raise ValueError("each stage must have fewer tokens than the one before")
        return self

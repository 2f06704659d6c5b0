"""The depth head: relative depth from frozen DINOv2 features."""

from dataclasses import dataclass

from torch import Tensor, nn

from .base import Network
from .residual import Residual, coordinates
from .scene import FEATURES


@dataclass(frozen=True)
class DepthConfig:
    width: int = 96


class DepthHead(Network):
    kind = "depth"
    config_type = DepthConfig

    def __init__(self, config: DepthConfig) -> None:
        super().__init__(config)
        width = config.width
        self.project = nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(FEATURES, width, 1))
        self.place = nn.Conv2d(2, width, 1)
        self.body = nn.Sequential(
            Residual(width), Residual(width, 3), nn.GELU(), nn.Conv2d(width, 4, 3, 1, 1, padding_mode="replicate")
        )

    def forward(self, grid: Tensor) -> Tensor:
        """Features [B,384,h,w] to depth [B,1,2h,2w], larger for farther, of no fixed scale or zero."""
        x = self.project(grid / 2)
        return nn.functional.pixel_shuffle(self.body(x + self.place(coordinates(x))), 2)

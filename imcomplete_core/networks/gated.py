"""Layers that the two contour networks share."""

from torch import Tensor, nn
from torch.nn import functional as F


class GatedConv(nn.Conv2d):
    """A convolution that learns where its own output counts (Yu et al. 2019), then ELU."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__(inputs, 2 * outputs, kernel, stride, (kernel - 1) // 2)
        nn.init.normal_(self.weight, std=2 * self.weight[0].numel() ** -0.5)

    def forward(self, input: Tensor) -> Tensor:
        return F.elu(F.glu(super().forward(input).permute(0, 2, 3, 1)).permute(0, 3, 1, 2))


class Residual(nn.Sequential):
    """A dilated 3x3 convolution and a second one of `kernel`, added to their input."""

    def __init__(self, width: int, dilation: int = 1, kernel: int = 3) -> None:
        last = nn.BatchNorm2d(width)
        nn.init.constant_(last.weight, 0.2)
        super().__init__(
            nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation, bias=False),
            nn.BatchNorm2d(width),
            nn.SiLU(),
            nn.Conv2d(width, width, kernel, padding=kernel // 2, bias=False),
            last,
        )

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class Enlarge(nn.Sequential):
    """Twice the size: a 1x1 convolution to each of a cell's four pixels."""

    def __init__(self, inputs: int, outputs: int) -> None:
        layer = nn.ConvTranspose2d(inputs, outputs, 2, 2)
        # It starts as nearest upsampling, which has no checkerboard.
        layer.weight.data[:] = nn.init.normal_(layer.weight.data[..., :1, :1].clone(), std=inputs**-0.5)
        super().__init__(layer)


def quiet(layer: nn.Conv2d) -> nn.Conv2d:
    """An output layer that starts close to zero."""
    for parameter in layer.parameters():
        parameter.data *= 0.05
    return layer

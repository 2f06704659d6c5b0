"""Regional prompts for transformers, whose text and picture tokens attend to each other in one sequence.

The regions' texts are joined into one, and each region's text and picture tokens attend in a call of their own. No mask
is needed, so the fast attention kernels still apply, and the model still runs once for all regions.

Picture tokens pass their prompt on to each other. So a region sees only its own text and tokens, the photo around the
hole, and a rim of its neighbours. In the last steps it sees the whole picture, which knits the regions together.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from ...image.geometry import resize, resize_mask
from ...image.masks import grow
from .inpainter import PassInput
from .regional import region_shares

Attend = Callable[[Tensor, Tensor, Tensor], Tensor]

_WIDEST_RIM = 0.5  # Of a region's own tokens. A smaller region would be outvoted by its rim, and sees none.
_KNITTING = 0.1  # Of the steps, and at least one.


class JointAttention:
    """The prompts of one pass of `steps`: its regions' texts have these `lengths`, and a token spans `cell` pixels.

    A model may pad the joined text and the picture, each to a `multiple` of tokens, and may put either first. Set
    `step` to the number of steps that are done.
    """

    def __init__(
        self,
        request: PassInput,
        lengths: Sequence[int],
        cell: int,
        steps: int,
        multiple: int = 1,
        text_first: bool = True,
    ) -> None:
        self.step, self._steps_apart = 0, steps - max(round(steps * _KNITTING), 1)
        grid, regions = (request.owner.shape[0] // cell, request.owner.shape[1] // cell), np.arange(len(lengths))
        masks = [resize((request.owner == index).astype(np.float32), grid) for index in regions]
        owns = region_shares(masks, grid).argmax(0).reshape(grid) == regions[:, None, None]
        sees = np.stack([_seen(own, resize_mask(request.mask, grid)) for own in owns])
        text, owns, sees = (
            np.pad(each.reshape(len(regions), -1), ((0, 0), (0, -each[0].size % multiple)), "edge")
            for each in (np.repeat(regions, lengths) == regions[:, None], owns, sees)
        )
        # For each length of sequence [3,N,L]: each region's tokens, and those that they see apart and in the end.
        joint = np.stack(
            [np.hstack([text, each] if text_first else [each, text]) for each in (owns, sees, sees | True)]
        )
        self._layouts = {joint.shape[2]: joint}
        if text.shape != owns.shape:  # Some models refine the text alone first.
            self._layouts[text.shape[1]] = np.stack([text] * 3)
        self._prepared: dict[object, tuple[list[tuple[Tensor, Tensor]], Tensor]] = {}

    @property
    def used(self) -> bool:
        """Whether any attention has been confined. A model with attention kernels of its own never asks."""
        return bool(self._prepared)

    def confines(self, query: Tensor) -> bool:
        """Whether these tokens hold the joined text. They run along the last axis but one."""
        return query.shape[-2] in self._layouts

    def __call__(self, attend: Attend, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """What `attend` gives when each prompt is confined."""
        if not self.confines(query):
            return attend(query, key, value)
        groups, order = self._groups(query.shape[-2], self.step < self._steps_apart, query.device)
        parts = [attend(query[..., own, :], key[..., seen, :], value[..., seen, :]) for own, seen in groups]
        return torch.cat(parts, -2)[..., order, :]

    def _groups(self, count: int, apart: bool, device: torch.device) -> tuple[list[tuple[Tensor, Tensor]], Tensor]:
        """Each region's own tokens with those that they see, and the way back from that order."""
        if (count, apart, device) not in self._prepared:
            layout = torch.from_numpy(self._layouts[count]).to(device)
            pairs = zip(layout[0], layout[1 if apart else 2], strict=True)
            groups = [(own.nonzero()[:, 0], seen.nonzero()[:, 0]) for own, seen in pairs]
            self._prepared[count, apart, device] = groups, torch.cat([own for own, _ in groups]).argsort()
        return self._prepared[count, apart, device]


def _seen(own: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The picture tokens that a region sees while the regions are kept apart."""
    rim = grow(own, 1.5) & hidden & ~own
    return own | ~hidden | (rim & (rim.sum() <= _WIDEST_RIM * (own & hidden).sum()))

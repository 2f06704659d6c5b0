"""Regional prompts for transformers, whose text and picture tokens attend to each other in one sequence.

The regions' texts are joined into one. Each region's text and picture tokens then attend to that text and to the whole
picture, in a call of their own. No mask is needed, so the fast attention kernels still apply, and the model still
runs once for all regions.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from ...image.geometry import resize
from .regional import region_shares

Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


class JointAttention:
    """The prompts of one pass: `owner` [H,W] indexes texts of these `lengths`, and a token spans `cell` pixels.

    A model may pad the joined text and the picture, each to a `multiple` of tokens, and may put either first.
    """

    def __init__(
        self, owner: np.ndarray, lengths: Sequence[int], cell: int, multiple: int = 1, text_first: bool = True
    ) -> None:
        grid = (owner.shape[0] // cell, owner.shape[1] // cell)
        masks = [resize((owner == index).astype(np.float32), grid) for index in range(len(lengths))]
        text, picture = (
            np.pad(regions, (0, -len(regions) % multiple), "edge")
            for regions in (np.repeat(np.arange(len(lengths)), lengths), region_shares(masks, grid).argmax(0))
        )
        is_picture = np.arange(len(text) + len(picture)) >= len(text)
        joint = np.stack([np.concatenate([text, picture]), is_picture])
        self._layouts = {joint.shape[1]: joint if text_first else np.roll(joint, len(picture), 1)}
        if len(text) != len(picture):  # Some models refine the text alone first.
            self._layouts[len(text)] = joint[:, : len(text)]
        self._prepared: dict[object, list[tuple[Tensor, Tensor]]] = {}

    def confines(self, query: Tensor) -> bool:
        """Whether these tokens hold the joined text. They run along the last axis but one."""
        return query.shape[-2] in self._layouts

    def __call__(self, attend: Attend, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """What `attend` gives when each prompt is confined."""
        if not self.confines(query):
            return attend(query, key, value)
        groups = self._groups(query.shape[-2], query.device)
        parts = [attend(query[..., own, :], key[..., seen, :], value[..., seen, :]) for own, seen in groups]
        return torch.cat(parts, -2)[..., torch.cat([own for own, _ in groups]).argsort(), :]

    def _groups(self, count: int, device: torch.device) -> list[tuple[Tensor, Tensor]]:
        """Each region's own tokens, and those that they see."""
        if (count, device) not in self._prepared:
            regions, picture = torch.from_numpy(self._layouts[count]).to(device)
            owns = (regions == index for index in regions.unique())
            self._prepared[count, device] = [
                (own.nonzero()[:, 0], (own | picture.bool()).nonzero()[:, 0]) for own in owns
            ]
        return self._prepared[count, device]

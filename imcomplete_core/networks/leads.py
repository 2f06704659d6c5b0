"""The lead scorer: which of a hole's self-shifts to follow at each place, and how far to trust it."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .base import Network

EVIDENCE = 29
_LOST = -1e4


@dataclass(frozen=True)
class LeadConfig:
    width: int = 48


class LeadScorer(Network):
    kind = "leads"
    config_type = LeadConfig

    def __init__(self, config: LeadConfig) -> None:
        super().__init__(config)
        width = config.width
        self.read = nn.Sequential(nn.BatchNorm1d(EVIDENCE), nn.Linear(EVIDENCE, width), nn.ReLU())
        self.own, self.others = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.decide = nn.Sequential(nn.ReLU(), nn.Linear(width, 2))

    def forward(self, evidence: Tensor, found: Tensor) -> tuple[Tensor, Tensor]:
        """The evidence [N,K,EVIDENCE] of K leads at N places, and which of them `found` anything, to two logits [N,K].

        The first is a lead's share of the blend. The second is how like the hidden picture it is.
        """
        x = self.read(evidence.flatten(0, 1)).unflatten(0, found.shape) * found[..., None]
        logits = self.decide(self.own(x) + self.others(x.amax(1, keepdim=True))).float()
        share, likeness = torch.where(found[..., None], logits, _LOST).unbind(2)
        return share, likeness

"""What the weights file needs to know about a network."""

from typing import Any, ClassVar, TypeVar

import torch
from torch import nn

N = TypeVar("N", bound="Network")


class Network(nn.Module):
    """A module that is built from one frozen dataclass of JSON values."""

    kind: ClassVar[str]
    config_type: ClassVar[type]

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config = config

    @classmethod
    def unfilled(cls: type[N], fields: dict[str, Any]) -> N:
        """The network for a stored config, built without using up the caller's random numbers."""
        config = cls.config_type(**{key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()})
        with torch.random.fork_rng(devices=[]):
            return cls(config)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

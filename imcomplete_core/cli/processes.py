"""Sharing a folder among the processes that `accelerate launch` or `torchrun` starts."""

import os
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import TypeVar

import torch
from torch import distributed

T = TypeVar("T")

_PATIENCE = timedelta(days=7)  # The last pictures of another process may take long.


class Processes:
    """This process among those that run the same command. Without a launcher it is the only one."""

    def __init__(self) -> None:
        self.count = int(os.environ.get("WORLD_SIZE", 1)) if "LOCAL_RANK" in os.environ else 1
        self.index = int(os.environ["RANK"]) if self.count > 1 else 0

    @property
    def device(self) -> str | None:
        """Its own GPU, where there are several processes."""
        gpus = torch.cuda.device_count() if self.count > 1 else 0
        return f"cuda:{int(os.environ['LOCAL_RANK']) % gpus}" if gpus else None

    def share(self, items: Sequence[T]) -> Iterator[T]:
        """Its part of a list that every process has made. None begins before all have made theirs."""
        if self.count > 1:
            distributed.init_process_group("gloo", timeout=_PATIENCE)
            distributed.barrier()
        return iter(items[self.index :: self.count])

    def gathered(self, own: list[T]) -> list[T]:
        """Every process's list, once all are done. A launcher stops them all when one ends with a failure."""
        if self.count == 1:
            return own
        lists: list[list[T]] = [[]] * self.count
        distributed.all_gather_object(lists, own)
        distributed.destroy_process_group()
        return [item for each in lists for item in each]

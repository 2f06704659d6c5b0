"""Between ComfyUI's batches of tensors and the core's arrays, one picture each."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import comfy.model_management
import comfy.utils
import numpy as np
import torch
from comfy_api.latest import io, ui
from torch import Tensor

from ..imcomplete_core.errors import ImCompleteError
from ..imcomplete_core.image.inputs import as_picture
from ..imcomplete_core.image.pictures import white
from ..imcomplete_core.values import Progress, Result
from .segs import segs_to_mask

T = TypeVar("T")

PREVIEW_SIDE = 1024
_BAR_STEPS = 1000


def pictures(image: Tensor) -> list[np.ndarray]:
    """Each picture of an IMAGE. The arrays share the tensor's memory: never write to them."""
    return [as_picture(frame) for frame in _array(image if image.ndim > 2 else image[None])]


def masks(mask: Any) -> list[Any]:
    """Each mask of a MASK or SEGS, ready for `as_mask`. No input, or a batch of none, is one empty mask."""
    if isinstance(mask, tuple | list):
        return [segs_to_mask(mask)]
    if mask is None or not mask.numel():
        return [None]
    return list(_array(mask.reshape(-1, *mask.shape[-2:])))


def lines(text: str) -> list[str]:
    """A STRING with one line for each picture, or one for all."""
    return text.strip().splitlines() or [""]


def batch(arrays: Sequence[np.ndarray]) -> Tensor:
    """Pictures as an IMAGE, or masks as a MASK."""
    if len({array.shape for array in arrays}) > 1:
        raise ImCompleteError("The pictures of one batch must have the same size.")
    stacked = arrays[0][None] if len(arrays) == 1 else np.stack(arrays)
    if stacked.dtype.kind == "u":
        stacked = np.divide(stacked, white(stacked), dtype=np.float32)
    return torch.from_numpy(np.ascontiguousarray(stacked, np.float32))


def progress(index: int = 0, count: int = 1) -> Progress:
    """Moves the node's bar through part `index` of `count`, and stops the work when the user cancels."""
    bar = comfy.utils.ProgressBar(count * _BAR_STEPS)

    def report(done: int, total: int) -> None:
        comfy.model_management.throw_exception_if_processing_interrupted()
        bar.update_absolute(index * _BAR_STEPS + done * _BAR_STEPS // max(total, 1))

    report(0, 1)
    return report


def each(rows: Sequence[T]) -> Iterator[T]:
    """The rows of a batch, moving the node's bar after each."""
    bar = progress()
    for index, row in enumerate(rows, 1):
        yield row
        bar(index, len(rows))


def report(notes: Sequence[Sequence[str]]) -> str:
    """The notes of a batch as one text: first those that all pictures share, then each one's, numbered from 0."""
    shared = [note for note in notes[0] if all(note in own for own in notes)]
    numbered = [f"{index}: {note}" for index, own in enumerate(notes) for note in own if note not in shared]
    return "\n".join(shared + numbered)


def shown(text: str = "", image: Tensor | None = None) -> dict[str, Any]:
    """What a node displays on itself, and what ComfyUI's history records for it."""
    return ui.PreviewText(text).as_dict() | (ui.PreviewImage(image).as_dict() if image is not None else {})


def finished(results: Sequence[Result], *more: Any) -> io.NodeOutput:
    """The outputs that `sockets.result_outputs` declares, followed by `more`."""
    text = report([result.report.lines for result in results])
    image, changed = batch([result.picture for result in results]), batch([result.changed for result in results])
    return io.NodeOutput(image, changed, text, *more, ui=shown(text))


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().float().numpy()

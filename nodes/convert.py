"""Between ComfyUI's batches of tensors and the core's arrays, one picture each."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import comfy.model_management
import comfy.utils
import numpy as np
import torch
from comfy_api.latest import io, ui
from torch import Tensor

from ..imcomplete_core.errors import ImCompleteError
from ..imcomplete_core.image import inputs
from ..imcomplete_core.image.pictures import white
from ..imcomplete_core.values import Progress, Result
from .segs import segs_to_mask

T = TypeVar("T")

PREVIEW_SIDE = 1024
_BAR_STEPS = 1000
UNPAINTED = (64, 64)  # The size of the mask that Load Image gives when nothing is painted.


def pictures(image: Tensor) -> list[np.ndarray]:
    """Each picture of an IMAGE. The arrays share the tensor's memory: never write to them."""
    return [inputs.as_picture(frame) for frame in _array(image if image.ndim > 2 else image[None])]


def masks(mask: Any) -> list[Any]:
    """Each mask of a MASK or SEGS, ready for `as_mask`. No input, or a batch of none, is one empty mask."""
    if isinstance(mask, tuple | list):
        return [segs_to_mask(mask)]
    if mask is None or not mask.numel():
        return [None]
    return list(_array(mask.reshape(-1, *mask.shape[-2:])))


def _lines(text: str, count: int = 1) -> list[str]:
    """A STRING with one line for all pictures, or one for each of `count`, any of which may be blank."""
    whole = text.split("\n")
    return whole if len(whole) == count else text.rstrip().split("\n")


def paired(**batches: Sequence[Any]) -> list[tuple[Any, ...]]:
    """One row a result, as in the core. A STRING gives its lines, and variations stay with their picture and plan."""
    count = max(len(batch) for batch in batches.values() if not isinstance(batch, str))
    batches = {name: _lines(batch, count) if isinstance(batch, str) else batch for name, batch in batches.items()}
    if "plans" in batches:
        batches = {
            name: [item for item in batch for _ in range(count // len(batch))] if count % len(batch) == 0 else batch
            for name, batch in batches.items()
        }
    sizes = [each.shape[:2] for each in batches.get("pictures", ())] + [s.size for s in batches.get("scenes", ())]
    if UNPAINTED not in sizes and any(map(_was_shrunk, batches.values())):
        raise ImCompleteError(
            "These masks are 64x64, because Batch Masks gives each the size of the first, and nothing is painted on "
            "that one. Use Combine Masks (ImComplete) in its place, and take its batch output."
        )
    return inputs.paired(**batches)


def _was_shrunk(batch: Sequence[Any]) -> bool:
    first = batch[0]
    return getattr(first, "shape", None) == UNPAINTED and not first.any() and any(mask.any() for mask in batch)


def batch(arrays: Sequence[np.ndarray]) -> Tensor:
    """Pictures as an IMAGE, or masks as a MASK."""
    if len({array.shape for array in arrays}) > 1:
        raise ImCompleteError("The pictures of one batch must have the same size.")
    stacked = arrays[0][None] if len(arrays) == 1 else np.stack(arrays)
    if stacked.dtype.kind == "u":
        stacked = np.divide(stacked, white(stacked), dtype=np.float32)
    return torch.from_numpy(np.ascontiguousarray(stacked, np.float32))


def progress(index: int = 0, count: int = 1, preview: Callable[[], Any] = lambda: None) -> Progress:
    """Moves the node's bar through part `index` of `count`, and stops the work when the user cancels."""
    bar = comfy.utils.ProgressBar(count * _BAR_STEPS)

    def report(done: int, total: int) -> None:
        comfy.model_management.throw_exception_if_processing_interrupted()
        bar.update_absolute(index * _BAR_STEPS + done * _BAR_STEPS // max(total, 1), None, preview())

    report(0, 1)
    return report


def each(rows: Sequence[T]) -> Iterator[T]:
    """The rows of a batch, moving the node's bar after each."""
    bar = progress()
    for index, row in enumerate(rows, 1):
        yield row
        bar(index, len(rows))


def report(notes: Sequence[Sequence[str]]) -> str:
    """The notes of a batch as one text: what holds for all pictures, then a line for each."""
    if len(notes) == 1:
        return "\n".join(notes[0])
    shared = [note for note in notes[0] if all(note in own for own in notes)]
    parts = {"Both pictures" if len(notes) == 2 else f"All {len(notes)} pictures": shared}
    for number, own in enumerate(notes, 1):
        parts[f"Picture {number} of {len(notes)}"] = [note for note in own if note not in shared]
    return "\n".join(f"{name}: {' '.join(own)}" for name, own in parts.items() if own)


def shown(text: str = "", image: Tensor | None = None) -> dict[str, Any]:
    """What a node displays on itself, and what ComfyUI's history records for it."""
    return ui.PreviewText(text).as_dict() | (ui.PreviewImage(image).as_dict() if image is not None else {})


def finished(results: Sequence[Result], *more: Any) -> io.NodeOutput:
    """The outputs that `sockets.result_outputs` declares, followed by `more`."""
    text = report([result.report.lines for result in results])
    image, changed = batch([result.picture for result in results]), batch([result.changed for result in results])
    doubted = [bool(result.report.doubted) for result in results]
    return io.NodeOutput(image, changed, text, *more, ui=shown(text) | {"doubted": doubted})


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().float().numpy()

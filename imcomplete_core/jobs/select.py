"""Select: choosing objects by name or by pointing, or the blemishes under a loose stroke."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import ImCompleteError
from ..image.inputs import as_mask, as_picture, mask_notes
from ..image.regions import Region
from ..loading.models import Models
from ..selection.selector import MAIN, Keep, select_blemishes, select_objects
from ..selection.things import Selection
from ..values import Report
from ..vocabulary.names import counted

OBJECT, BLEMISH = "object", "blemish"
_UNPAINTED = "Nothing is painted on this picture, so nothing is chosen."


def select(
    image: Any,
    marks: Any = None,
    *,
    names: str = "",
    keep: Any = None,
    which: str | int = "",
    select: str = OBJECT,
    shadows: bool = True,
    models: Models | None = None,
) -> Selection:
    """The objects that the mask `marks` points at, or those called `names`. With both, the marks choose among them.

    `keep` is a mask that points at what must stay, or "main" for the main subjects; alone, it chooses all other
    people. `which` takes some by number or place. With `select="blemish"` the marks are strokes over blemishes.
    """
    picture = as_picture(image)
    painted, kept = as_mask(marks, picture.shape), read_keep(keep, picture.shape)
    if select not in (OBJECT, BLEMISH):
        raise ImCompleteError(f"Cannot select '{select}'. Choose '{OBJECT}' or '{BLEMISH}'.")
    if select == BLEMISH and (marks is None or names.strip() or which or isinstance(kept, str)):
        raise ImCompleteError(
            "Blemishes are chosen only by strokes over them, without names, numbers or main subjects."
        )
    if marks is None and kept is not None:
        names = names.strip() or "person"
    if not painted.any() and (marks is not None or (keep is not None and not names.strip())):
        return Selection((picture.shape[0], picture.shape[1]), report=Report(skipped=(_UNPAINTED,)))
    if select == BLEMISH:
        spared = kept if isinstance(kept, np.ndarray) else np.zeros_like(painted)
        chosen = replace(select_blemishes(picture, painted & ~spared), kept=(Region.of(spared),))
    else:
        chosen = select_objects(picture, models or Models(), names, painted, keep=kept, which=which, shadows=shadows)
    return replace(chosen, report=chosen.report + Report(doubted=mask_notes(marks)))


def read_keep(keep: Any, size: tuple[int, ...]) -> Keep:
    """MAIN, a boolean mask with something painted, or None."""
    if not isinstance(keep, str):
        return mask if keep is not None and (mask := as_mask(keep, size, "keep mask")).any() else None
    if keep != MAIN:
        raise ImCompleteError(f"Cannot keep '{keep}'. Give '{MAIN}', or a mask that points at what must stay.")
    return MAIN


def described(selection: Selection) -> tuple[str, ...]:
    """A selection's report in full, beginning with what was chosen."""
    chosen = counted(each.name for each in selection.objects)
    return (*([f"Selected {chosen}."] if chosen else []), *selection.report.lines)

"""True boxes, spoiled into what the planner is given: a loose hole, a crop, and a detector's mistakes."""

import torch

from ..networks.missing import Layout
from ..vocabulary.classes import LAST_THING, PERSON
from .draws import uniform


def as_seen(layout: Layout, cropping: float) -> Layout:
    """One random detection of each layout, with the objects before the padding. A share `cropping` is close up."""
    seen = _detected(_doubled(_reframed(_loosened(layout), cropping)))
    slots = (seen.categories == 0).byte().argsort(dim=1, stable=True)
    boxes = seen.boxes.gather(1, slots[..., None].expand(-1, -1, 4))
    return seen._replace(categories=seen.categories.gather(1, slots), boxes=boxes)


def _loosened(layout: Layout) -> Layout:
    """The hole grown past its object, a little on most draws and a lot on some."""
    hole, device = layout.hole, layout.hole.device
    looseness = uniform(0, 1, len(hole), 1, device=device) ** 2 * 0.3 + 0.02
    reach = (hole[:, 2:] - hole[:, :2]).repeat(1, 2) * looseness * uniform(0.6, 1.4, len(hole), 4, device=device)
    return layout._replace(hole=torch.cat([hole[:, :2] - reach[:, :2], hole[:, 2:] + reach[:, 2:]], 1).clamp(0, 1))


def _reframed(layout: Layout, cropping: float) -> Layout:
    """Mirrored on half of the draws, and on a share `cropping` of them cropped to somewhere around the hole."""
    hole, device = layout.hole, layout.hole.device
    own = hole[:, 2:] - hole[:, :2]
    side = (own.prod(1, keepdim=True) / uniform(0.08, 0.75, len(hole), 1, device=device)).sqrt()
    stretch = ((torch.randn_like(side) * 0.15 - layout.aspect[:, None]) / 2).exp()
    extent = torch.maximum(side * torch.cat([stretch, 1 / stretch], 1), own).clamp(0.01, 1)
    extent = torch.where(torch.rand_like(side) < cropping, extent, 1)
    corner = torch.lerp(
        (hole[:, 2:] - extent).clamp_min(0), torch.minimum(hole[:, :2], 1 - extent), torch.rand_like(own)
    )
    whole = (torch.cat([hole[:, None], layout.boxes], 1) - corner.repeat(1, 2)[:, None]) / extent.repeat(1, 2)[:, None]
    left, top, right, bottom = whole.clamp(0, 1).unbind(2)
    # A detector often misses an object of which the frame shows only a little.
    shown = (right - left) * (bottom - top) / (whole[..., 2:] - whole[..., :2]).prod(2).clamp_min(1e-6)
    categories = layout.categories * (torch.rand_like(shown) < (shown * 2).sqrt())[:, 1:]
    mirror = torch.rand_like(hole[:, :1]) < 0.5
    boxes = torch.stack([torch.where(mirror, 1 - right, left), top, torch.where(mirror, 1 - left, right), bottom], 2)
    return Layout(categories, boxes[:, 1:], boxes[:, 0], layout.aspect + (extent[:, 0] / extent[:, 1]).log())


def _doubled(layout: Layout) -> Layout:
    """With false objects in some free slots. Most that a detector reports lie beside a true one of their class."""
    sources = torch.randint_like(layout.categories, layout.categories.shape[1])
    boxes = layout.boxes.gather(1, sources[..., None].expand(-1, -1, 4))
    half = (boxes[..., 2:] - boxes[..., :2]) / 2
    centre = boxes[..., :2] + half * (1 + torch.randn_like(half) * 0.8)
    half = half * uniform(0.4, 1.1, *half.shape, device=half.device)
    false = (layout.categories == 0) & (torch.rand_like(half[..., 0]) < 0.5 * torch.rand_like(half[:, :1, 0]))
    return layout._replace(
        categories=torch.where(false, layout.categories.gather(1, sources), layout.categories),
        boxes=torch.where(false[..., None], torch.cat([centre - half, centre + half], 2).clamp(0, 1), layout.boxes),
    )


def _detected(layout: Layout) -> Layout:
    """The objects as a detector sees them: cut by the hole, often missed when small, sometimes misnamed."""
    low, high = layout.boxes[..., :2], layout.boxes[..., 2:]
    hole_low, hole_high = layout.hole[:, None, :2], layout.hole[:, None, 2:]
    extent = (high - low).clamp_min(1e-4)
    covered = (torch.minimum(high, hole_high) - torch.maximum(low, hole_low)).clamp_min(0) / extent
    visible = 1 - covered.prod(-1)
    # The size at which half are found depends on how sharp the photo is.
    even = 0.03 * 3 ** torch.rand_like(visible[:, :1])
    chance = torch.sigmoid(((extent.prod(-1) + 1e-8).sqrt() / even).log() * 1.7) * (visible * 1.7).clamp_max(0.94)
    blind = torch.rand_like(visible[:, :1]) < 0.03
    kept = (torch.rand_like(chance) < chance) & ~blind
    # An object that the hole spans one way ends at the hole's edge the other way, unless the detector guesses on.
    cut = (covered.flip(-1) > 0.85) & (torch.rand_like(visible)[..., None] < 0.75)
    low = torch.where(cut & (low >= hole_low) & (low < hole_high) & (high > hole_high), hole_high, low)
    high = torch.where(cut & (high <= hole_high) & (high > hole_low) & (low < hole_low), hole_low, high)
    boxes = torch.cat([low, high], -1)
    boxes = (boxes + torch.randn_like(boxes) * (high - low).repeat(1, 1, 2) * 0.04).clamp(0, 1)
    # Neighbouring ids are mostly related classes: cat and dog, fork and knife.
    slip = (
        (torch.rand_like(chance) < 0.05) * torch.randint_like(layout.categories, -1, 2) * (layout.categories > PERSON)
    )
    return layout._replace(categories=(layout.categories + slip).clamp_max(LAST_THING) * kept, boxes=boxes)

"""Small hand-made plans for the painting tests."""

import numpy as np

from imcomplete_core.image.regions import Region
from imcomplete_core.values import Candidate, HolePlan, Plan, Segment

SKY, GRASS, ROAD, TREES, SAND, HORSE, PERSON = 187, 193, 149, 184, 154, 19, 1


def rectangle(size, left, top, right, bottom):
    mask = np.zeros(size, bool)
    mask[top:bottom, left:right] = True
    return mask


def hole_of(*layers, new=True, candidates=()):
    """A hole from (category, prompt, mask) layers, each in front of the last. With `new`, the last is the object."""
    segments, covered = [], np.zeros_like(layers[0][2])
    for index, (category, prompt, mask) in enumerate(reversed(layers)):
        segments.insert(0, Segment(category, prompt, Region.of(mask & ~covered), new and index == 0))
        covered = covered | mask
    return HolePlan(Region.of(covered), tuple(Candidate(*each) for each in candidates), tuple(segments))


def plan_of(size, *holes, avoid=()):
    """A plan whose scene is sky above grass."""
    layout = np.full((64, 64), GRASS, np.uint8)
    layout[:32] = SKY
    return Plan(size, layout, holes, avoid)


def meadow(size=(96, 128), prompts=("blue", "green", "red"), tall=False):
    """A random photo, and a plan with sky, grass and a horse in the middle half of each side.

    The horse is small enough for a pass of its own, unless it is `tall`.
    """
    height, width = size
    hole = rectangle(size, width // 4, height // 4, 3 * width // 4, 3 * height // 4)
    lower = rectangle(size, 0, height // 2, width, height)
    horse = rectangle(size, 7 * width // 16, (3 - tall) * height // 8, 5 * width // 8, (5 + tall) * height // 8)
    layers = zip((SKY, GRASS, HORSE), prompts, (hole, hole & lower, horse), strict=False)
    photo = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    return photo, plan_of(size, hole_of(*layers, new=len(prompts) == 3))

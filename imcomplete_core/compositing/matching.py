"""Making a cut-out look as if the scene's camera had taken it: its light, its sharpness and its grain."""

from dataclasses import replace

import cv2
import numpy as np

from ..image.geometry import Box, at_most, window
from ..image.pictures import rgb
from .cutout import Cutout

_SIDE = 256
_AROUND = 2.5  # The scene is judged on this many times the object's size.
_STUDIO = 0.85  # The brightness of the highlights around a cut-out that comes without its photo.
_PALE = 0.6
_CAST, _MOST_CAST = 0.7, 0.15  # A scene's colours are partly its light's, and partly its things' own.
_EXPOSURE, _GAINS = 0.55, (0.45, 1.12)
_PROBE = 1.5  # Edges are blurred by this much, to see how sharp they were.
_FAINTEST_EDGE = 0.025
_SOFTEST = 0.012  # Of the object's longer side.
_MOST_SHARPENING, _MOST_GRAIN = 0.6, 0.03
_ROWS = 32
_SAMPLE = 640  # Sharpness and grain are measured on at most this many pixels a side.


def light_of(picture: np.ndarray, box: Box) -> np.ndarray:
    """The darkest colour around a box and the colour of white there, as float RGB [2,3]."""
    view = window(box, (picture.shape[0], picture.shape[1]), _AROUND, max(picture.shape[:2]) * 2 // 3)
    colours = rgb(picture[view.slices], at_most(view.size, _SIDE)).reshape(-1, 3) + 0.01
    levels = colours.mean(1)
    dark, bright = np.quantile(levels, (0.01, 0.95))
    # Pale, bright things show the light's colour. A lawn or a blue sky does not, so green counts for nothing.
    red, green, blue = np.log(colours).T
    casts = np.stack([red - blue, 2 * green - red - blue])
    weights = levels**2 * np.exp(-np.square(casts / _PALE).sum(0) - np.square(3 * casts[1].clip(0) / _PALE))
    warmth, tint = casts @ weights / (weights.sum() + 0.01 * np.square(levels).sum())
    white = bright * np.exp(warmth * np.array([3, 0, -3]) / 6 + min(tint, 0) * np.array([-1, 2, -1]) / 6)
    return np.stack([colours[levels <= dark].mean(0) - 0.01, white])


def relit(cutout: Cutout, light: np.ndarray, own: np.ndarray | None = None) -> Cutout:
    """A cut-out that was taken in its `own` light, by default a studio's, in another."""
    black, white = light
    source = np.full(3, _STUDIO) if own is None else own[1]
    ratio = white / source
    cast = np.clip((ratio / ratio.mean()) ** _CAST, 1 - _MOST_CAST, 1 + _MOST_CAST)
    solid = cutout.colours[::3, ::3][cutout.alpha[::3, ::3] > 0.5]
    darkest, brightest = np.quantile(solid, (0.01, 0.98)) if len(solid) else (1, 1)
    # A dark object fits any light as it is, and a bright one need get no brighter than the scene's white.
    gain, room = np.clip(ratio.mean() ** _EXPOSURE, *_GAINS), white.mean() / max(brightest, 1e-3)
    gain = np.clip(room, 1, gain) if gain > 1 else max(gain, min(room**0.7, 1 - (1 - gain) / 4))
    colours, darkest = cutout.colours * (cast * gain).astype(np.float32), darkest * gain
    # Haze and flare lift every shadow, but a scene with nothing dark in it does not show by how much.
    haze = np.clip(black - darkest, 0, 0.25) * 0.5
    if own is not None:
        haze -= np.clip(np.minimum(own[0], darkest) - black, 0, 0.15) * 0.8
    return replace(cutout, colours=colours + haze.astype(np.float32) * (1 - colours))


def resampled_like(cutout: Cutout, picture: np.ndarray, seed: int = 0) -> Cutout:
    """A cut-out that lies in the picture's frame, made as sharp as the picture is at its foot, and as grainy."""
    box = cutout.outline.box
    if min(box.size) < 8:
        return cutout
    frame = (picture.shape[0], picture.shape[1])
    foot = Box(box.left, box.bottom - 1, box.right, box.bottom)
    near = window(foot, frame, 2, max(box.size)).intersect(_sample(foot, frame))
    ground = rgb(picture[near.slices]).mean(2)
    middle = _sample(box.within(cutout.box), cutout.box.size).slices

    def own(part: Cutout) -> tuple[np.ndarray, np.ndarray]:
        return part.colours[middle].mean(2), cv2.erode(part.alpha[middle], np.ones((5, 5))) > 0.9

    wanted, has = _softness(ground, ground > -1), _softness(*own(cutout))
    if (blur := min(0.8 * np.sqrt(max(wanted**2 - has**2, 0)), _SOFTEST * max(box.size))) > 0.3:
        planes = (cv2.GaussianBlur(plane, (0, 0), blur) for plane in (cutout.colours, cutout.alpha))
        cutout = Cutout(cutout.box, *planes)
    elif 0 < wanted < has:
        detail = cutout.colours - cv2.GaussianBlur(cutout.colours, (0, 0), has)
        cutout = replace(cutout, colours=cutout.colours + detail * min(2 * (has / wanted - 1), _MOST_SHARPENING))
    # Rows from all over the picture: what is rough only in some places is texture, and not grain.
    rows = np.arange(frame[0] // _ROWS * _ROWS).reshape(-1, _ROWS)[:: frame[0] * frame[1] // _SAMPLE**2 + 1]
    everywhere = rgb(picture[rows.ravel()]).mean(2) if rows.size else ground
    noise = min(_grain(everywhere, (everywhere > 0.08) & (everywhere < 0.92)), _MOST_GRAIN)
    noise = np.sqrt(max(noise**2 - _grain(*own(cutout)) ** 2, 0))
    grain = np.random.default_rng(seed).standard_normal((*cutout.box.size, 1), np.float32) * np.float32(noise)
    return replace(cutout, colours=cutout.colours + grain)


def _sample(box: Box, frame: tuple[int, int]) -> Box:
    x, y = (box.left + box.right) // 2, (box.top + box.bottom) // 2
    return window(Box(x, y, x + 1, y + 1), frame, 1, _SAMPLE)


def _softness(grey: np.ndarray, counted: np.ndarray) -> float:
    """The blur of the strongest edges, as a Gaussian's sigma in pixels. It is 0 where there are none to judge by."""
    if not counted.any():
        return 0
    sharp, soft = (
        np.quantile(np.hypot(*np.gradient(cv2.GaussianBlur(grey, (0, 0), sigma)))[counted], 0.998)
        for sigma in (0.5, _PROBE)
    )
    return float(_PROBE / np.sqrt(max((sharp / soft) ** 2 - 1, 0.05))) if soft > _FAINTEST_EDGE else 0


def _grain(grey: np.ndarray, counted: np.ndarray) -> float:
    """The deviation of the noise, from the smoothest places: what is stronger elsewhere is texture."""
    second = np.array([1, -2, 1], np.float32)
    energy = cv2.blur(np.square(cv2.sepFilter2D(grey, -1, second, second) / 6), (9, 9))
    return float(np.sqrt(max(np.quantile(energy[counted], 0.03), 0))) * 1.2 if counted.any() else 0

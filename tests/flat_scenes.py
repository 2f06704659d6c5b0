"""Pictures of flat shapes, with stand-ins for the detector and SAM that tell the shapes apart by their colours."""

import cv2
import numpy as np
import torch

from imcomplete_core.image.geometry import Box, resize_mask
from imcomplete_core.image.pictures import rgb
from imcomplete_core.loading.models import Models
from imcomplete_core.perception.detector import Detection
from imcomplete_core.perception.sam import CELLS
from imcomplete_core.selection import survey
from imcomplete_core.vocabulary.classes import BY_NAME

SIZE = (300, 500)
GROUND = (170, 160, 140)


def drawn(draw, *arguments, size=SIZE):
    """A mask from one of OpenCV's drawing functions, whose arguments end with the brush's width."""
    return draw(np.zeros(size, np.uint8), *arguments[:-1], 1, arguments[-1]).view(bool)


class FlatScene:
    """Boxes by name, drawn back to front. The detector sees those with a COCO name, if they are 8 pixels high to it.

    SAM's outline of a box that is `hidden` includes what covers it.
    """

    def __init__(self, monkeypatch, *things, size=SIZE, hidden=False):
        self.size, self.hidden, self.encoded = size, hidden, 0
        self.names, self.boxes = [name for name, _ in things], [Box(*box) for _, box in things]
        self.colours = [(40 + 30 * index, 220 - 30 * index, 250) for index in range(len(things))]
        self.picture = np.full((*size, 3), GROUND, np.uint8)
        for box, colour in zip(self.boxes, self.colours, strict=True):
            self.picture[box.slices] = colour
        self.masks = [(self.picture == colour).all(2) for colour in self.colours]
        self.models = Models(device="cpu")
        monkeypatch.setattr(survey, "detect", self.detect)
        monkeypatch.setattr(survey, "load_sam", lambda _: self)
        monkeypatch.setattr(survey.Survey, "surfaces", lambda _: np.ones((*SIZE, 2), np.float32))

    def detect(self, photo, *_):
        boxes = (Box.around(_like(photo, np.divide(colour, 255))) for colour in self.colours)
        seen = zip(self.names, boxes, strict=True)
        return [Detection(BY_NAME[name].id, 0.95, box) for name, box in seen if name in BY_NAME and box.height >= 8]

    def __call__(self, photo):
        self.encoded += 1
        return [torch.from_numpy(photo)]

    def decode(self, features, view, prompt):
        photo = features[0].numpy()
        size = photo.shape[:2]
        if prompt.box:
            place = prompt.box.within(view).scaled(view.size, size)
            masks = [_like(photo, np.divide(colour, 255)) for colour in self.colours]
            index = max(range(len(masks)), key=lambda each: Box.around(masks[each]).iou(place))
            mask = masks[index]
            mask[self.boxes[index].slices] |= self.hidden
        else:
            x, y = ((np.array(prompt.on[0]) - view[:2]) * size[1] / view.width).astype(int)
            mask = _like(photo, photo[y, x])
        logits = np.where(resize_mask(mask, (CELLS, CELLS)), np.float32(8), np.float32(-8))
        return np.stack([logits] * 4), np.full(4, 0.9)

    def taken(self, mask):
        """The indices of the things that a mask mostly covers."""
        return [index for index, own in enumerate(self.masks) if mask[own].mean() > 0.5]

    def stroke(self, start, end):
        return drawn(cv2.line, start, end, 5, size=self.size)


def _like(photo, colour):
    return np.abs(rgb(photo) - colour).max(2) < 0.03

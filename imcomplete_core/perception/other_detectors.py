"""Any transformers detector in place of DETR, and any zero-shot one for words outside COCO's classes."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import ImCompleteError
from ..image.geometry import Box
from ..loading.models import Models
from ..vocabulary.classes import LAST_THING
from ..vocabulary.names import known_class

_FAINTEST = 0.05
# DETR's softmax is far surer than the sigmoids of later detectors. This power turns their usual 0.5 into its 0.7.
_SIGMOID_POWER = 0.5
_SOFTMAX_MODELS = ("detr", "yolos", "table-transformer")
_WORD_SCORES = {"owlvit": 0.1, "owlv2": 0.2}  # Where each family's answers begin to be right.
_WORD_SCORE = 0.35
_RIVAL = 0.6  # Of the best answer's score.
_OTHER_SPELLINGS = {"tvmonitor": "tv", "pottedplant": "potted plant", "diningtable": "dining table"}


class _Wrapped(nn.Module):
    def __init__(self, models: Models, name: str, task: str, example: str) -> None:
        import transformers

        super().__init__()
        loader = getattr(transformers, f"AutoModelFor{task}")
        config = models.pretrained(transformers.AutoConfig, name)
        if type(config) not in loader._model_mapping:
            raise ImCompleteError(f"{name} is not {example}.")
        self.kind = config.model_type
        self.processor = models.pretrained(transformers.AutoProcessor, name)
        self.body = models.pretrained(loader, name)

    def run(self, photo: np.ndarray, **words: Any) -> Any:
        inputs = self.processor(images=np.rint(photo * 255).astype(np.uint8), return_tensors="pt", **words)
        return self.body(**inputs.to(self.body.device))


class ChosenDetector(_Wrapped):
    """Its labels are matched to COCO's classes by name."""

    def __init__(self, models: Models) -> None:
        super().__init__(models, models.choice.detector, "ObjectDetection", "an object detector, such as RT-DETRv2")
        named = {
            label: known_class(_OTHER_SPELLINGS.get(name, name)) for label, name in self.body.config.id2label.items()
        }
        self.ids = {label: category.id for label, category in named.items() if category}
        if not self.ids:
            raise ImCompleteError(f"{models.choice.detector} knows none of COCO's classes by name.")

    def forward(self, photo: np.ndarray, _: int) -> tuple[Tensor, Tensor]:
        """As `Detector.forward`, at the size that the model's own processor chooses."""
        found = self.processor.post_process_object_detection(self.run(photo), _FAINTEST, [(1, 1)])[0]
        scores = found["scores"].cpu() ** (1 if self.kind in _SOFTMAX_MODELS else _SIGMOID_POWER)
        chances = torch.zeros(len(scores), LAST_THING + 1)
        chances[range(len(scores)), [self.ids.get(label, 0) for label in found["labels"].tolist()]] = scores
        return chances, found["boxes"].cpu().clamp(0, 1)


class _WordDetector(_Wrapped):
    def __init__(self, models: Models) -> None:
        example = "a zero-shot detector, such as OWLv2 or Grounding DINO"
        super().__init__(models, models.choice.word_detector, "ZeroShotObjectDetection", example)

    def forward(self, photo: np.ndarray, words: str) -> tuple[Tensor, Tensor]:
        """Each query's score [N] and box [N,4] in pixels."""
        outputs = self.run(photo, text=[[f"a {words}"]], truncation=True)
        # OWLv2 pads the photo to a square, and gives fractions of that.
        height, width = (max(photo.shape[:2]),) * 2 if self.kind == "owlv2" else photo.shape[:2]
        centre, extent = outputs.pred_boxes[0].cpu().chunk(2, -1)
        boxes = torch.cat([centre - extent / 2, centre + extent / 2], -1) * torch.tensor([width, height] * 2)
        return outputs.logits[0].cpu().amax(-1).sigmoid(), boxes


@torch.no_grad()
def detect_words(photo: np.ndarray, words: str, models: Models) -> list[tuple[float, Box]]:
    """The score and box of each thing in float RGB `photo` that `words` describe, surest first."""
    model = models.get(("words", models.choice.word_detector), lambda: _WordDetector(models))
    scores, boxes = model(photo, words)
    least, found = (
        max(_WORD_SCORES.get(model.kind, _WORD_SCORE), _RIVAL * float(scores.max())),
        list[tuple[float, Box]](),
    )
    for index in scores.argsort(descending=True)[: int((scores >= least).sum())]:
        box = Box(*boxes[index].round().int().tolist()).intersect(Box.of(photo.shape))
        if box.area and all(box.iou(other) < 0.5 for _, other in found):
            found.append((float(scores[index]), box))
    return found

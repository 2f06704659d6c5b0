"""Any transformers panoptic model, in place of the default detector and head."""

import re
from typing import Any

import numpy as np
from torch import nn

from ..errors import ImCompleteError
from ..image.geometry import Box, Size
from ..loading.models import Models
from ..values import Instance
from ..vocabulary.classes import BY_ID, BY_NAME, CATEGORIES, LAST_THING, UNKNOWN
from ..vocabulary.lexicon import SYNONYMS

_NAMED = {category.words: category.id for category in CATEGORIES}
_NAMED |= {re.split("-(?:other|merged|stuff)", name)[0]: category.id for name, category in BY_NAME.items()}
_NAMED |= {word: BY_NAME[name].id for word, name in SYNONYMS.items()} | {name: c.id for name, c in BY_NAME.items()}


class _Panoptic(nn.Module):
    def __init__(self, models: Models) -> None:
        import transformers

        super().__init__()
        name = models.choice.segmenter
        config = models.pretrained(transformers.AutoConfig, name)
        self.kind = config.model_type
        if self.kind == "detr" and "DetrForSegmentation" in (config.architectures or ()):
            loader: Any = transformers.DetrForSegmentation
        elif type(config) in transformers.MODEL_FOR_UNIVERSAL_SEGMENTATION_MAPPING and self.kind != "detr":
            loader = transformers.AutoModelForUniversalSegmentation
        else:
            raise ImCompleteError(f"{name} is not a panoptic model. Choose DETR-panoptic, Mask2Former or EoMT.")
        processor = transformers.AutoProcessor if self.kind == "oneformer" else transformers.AutoImageProcessor
        self.processor = models.pretrained(processor, name)
        self.body = models.pretrained(loader, name)

    def category(self, label: int) -> int:
        """The COCO id of one of the model's labels. DETR's labels are those ids; other models name theirs."""
        if self.kind == "detr":
            return label if label in BY_ID else UNKNOWN
        names = (name.strip() for name in self.body.config.id2label[label].lower().split(","))
        return next((_NAMED[name] for name in names if name in _NAMED), UNKNOWN)

    def forward(self, photo: np.ndarray, size: Size) -> tuple[np.ndarray, list[dict[str, Any]]]:
        task = {"task_inputs": ["panoptic"]} if self.kind == "oneformer" else {}
        inputs = self.processor(images=np.rint(photo * 255).astype(np.uint8), return_tensors="pt", **task)
        outputs = self.body(**inputs.to(self.body.device))
        # Stuff is fused here by class: transformers' own fusing gives two segments one id.
        unfused: dict[str, Any] = (
            {"stuff_classes": []} if self.kind.startswith("eomt") else {"label_ids_to_fuse": set()}
        )
        answer = self.processor.post_process_panoptic_segmentation(outputs, target_sizes=[size], **unfused)[0]
        return answer["segmentation"].cpu().numpy(), answer["segments_info"]


def segment(photo: np.ndarray, frame: Size, size: Size, models: Models) -> tuple[np.ndarray, list[Instance]]:
    """The label map, of `size`, and the objects of float RGB `photo`, with boxes in a picture of size `frame`."""
    model = models.get(("segmenter", models.choice.segmenter), lambda: _Panoptic(models))
    segments, descriptions = model(photo, size)
    labels, instances = np.zeros(size, np.uint8), []
    for description in descriptions:
        category, mask = model.category(description["label_id"]), segments == description["id"]
        labels[mask] = category
        if UNKNOWN < category <= LAST_THING and mask.any():
            box = Box.around(mask)
            shape = mask[box.slices].astype(np.float32)
            instances.append(Instance(category, description["score"], box.scaled(size, frame), shape))
    return labels, sorted(instances, key=lambda instance: -instance.score)

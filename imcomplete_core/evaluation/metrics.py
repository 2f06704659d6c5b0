"""The paper's four metrics, and stand-ins for two whose weights may be out of reach."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from ..image.geometry import resize
from ..image.pictures import rgb, to_array, to_tensor
from ..loading.models import Models
from ..perception.detector import FULL_SIDE, detect
from ..perception.encoder import load_encoder
from .appearance import Judge
from .cases import Case
from .report import Figure, mean_interval

CLIP = "openai/clip-vit-base-patch32"
_SIDE = (256, 256)  # The paper measures at this size.


class Metric(Protocol):
    """Scores one method's results, one case at a time."""

    def add(self, case: Case, result: np.ndarray) -> None: ...

    def figure(self) -> Figure | float: ...


class Mean:
    """A metric that is the mean of a score for each case."""

    def __init__(self, score: Callable[[Case, np.ndarray], float]) -> None:
        self.score = score
        self.values: list[float] = []

    def add(self, case: Case, result: np.ndarray) -> None:
        self.values.append(self.score(case, result))

    def figure(self) -> Figure:
        return mean_interval(self.values)


def detr_accuracy(models: Models) -> Metric:
    """Whether DETR finds the true class (score 0.7) on the true box (IoU 0.5)."""

    def score(case: Case, result: np.ndarray) -> float:
        found = detect(rgb(result), models, 0.7, FULL_SIDE)
        return any(d.category == case.category and d.box.iou(case.box) >= 0.5 for d in found)

    return Mean(score)


def clip_score(models: Models, caption: Callable[[Case], str], name: str = CLIP) -> Metric:
    """2.5 times the cosine between the completed region and the true picture's caption."""
    from transformers import AutoModel, AutoProcessor

    model = models.get(name, lambda: models.pretrained(AutoModel, name))
    processor = models.pretrained(AutoProcessor, name)

    @torch.no_grad()
    def score(case: Case, result: np.ndarray) -> float:
        region = np.ascontiguousarray(result[case.hole.box.slices])
        inputs = processor(text=[caption(case)], images=[region], truncation=True, return_tensors="pt")
        outputs = model(**inputs.to(models.device))
        return 2.5 * max(float(torch.cosine_similarity(outputs.image_embeds, outputs.text_embeds)), 0)

    return Mean(score)


def captioner(models: Models, name: str) -> Callable[[Case], str]:
    """Captions of what the hole hides, by a transformers captioning model."""
    from transformers import AutoModelForImageTextToText, AutoProcessor

    model = models.get(name, lambda: models.pretrained(AutoModelForImageTextToText, name))
    processor = models.pretrained(AutoProcessor, name)

    def caption(case: Case) -> str:
        inputs = processor(images=np.ascontiguousarray(case.photo[case.hole.box.slices]), return_tensors="pt")
        tokens = model.generate(**inputs.to(models.device), max_new_tokens=30, do_sample=False)
        return str(processor.batch_decode(tokens, skip_special_tokens=True)[0])

    return caption


def lpips(models: Models) -> Metric:
    from torchmetrics.image.lpip import LearnedPerceptualImagePatchSimilarity

    network = models.get("lpips", lambda: LearnedPerceptualImagePatchSimilarity("vgg", normalize=True))
    return Mean(lambda case, result: float(network(_small(result, models), _small(case.photo, models))))


def feature_distance(models: Models) -> Metric:
    """The stand-in for LPIPS: ResNet-18 features with no learned weights, inside the hole."""
    judge = Judge(models)
    return Mean(lambda case, result: judge.distance(result, case.photo, case.hidden()))


class Frechet:
    """FID, or with another `feature` extractor its stand-in."""

    def __init__(self, models: Models, feature: Any = 2048) -> None:
        from torchmetrics.image.fid import FrechetInceptionDistance

        self.models = models
        self.statistics = FrechetInceptionDistance(feature, normalize=True).to(models.device)

    @torch.no_grad()
    def add(self, case: Case, result: np.ndarray) -> None:
        self.statistics.update(_small(case.photo, self.models), real=True)
        self.statistics.update(_small(result, self.models), real=False)

    def figure(self) -> float:
        return float(self.statistics.compute()) if self.statistics.real_features_num_samples > 1 else float("nan")


class _Summaries(nn.Module):
    num_features = 384

    def __init__(self, models: Models) -> None:
        super().__init__()
        self.models = models

    def forward(self, image: Tensor) -> Tensor:
        return load_encoder(self.models)(to_array(image), 256)[0][None]


def dino_frechet(models: Models) -> Metric:
    """The stand-in for FID: the same formula on DINOv2's summary of each picture."""
    return Frechet(models, _Summaries(models))


def _small(picture: np.ndarray, models: Models) -> Tensor:
    return to_tensor(resize(rgb(picture), _SIDE), models.device).clamp(0, 1)

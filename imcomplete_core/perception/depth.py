"""Relative depth, from our head or from any transformers depth model."""

import numpy as np
import torch
from torch import Tensor, nn

from ..image.geometry import resize
from ..image.pictures import to_array
from ..loading.models import Models
from ..networks.depth import DepthHead
from .encoder import DENSE_TOKENS, load_encoder
from .refine import follow_edges


class _DepthModel(nn.Module):
    def __init__(self, models: Models) -> None:
        from transformers import AutoImageProcessor, AutoModelForDepthEstimation

        super().__init__()
        self.processor = models.pretrained(AutoImageProcessor, models.choice.depth)
        self.body = models.pretrained(AutoModelForDepthEstimation, models.choice.depth)

    def forward(self, photo: np.ndarray) -> np.ndarray:
        inputs = self.processor(images=np.rint(photo * 255).astype(np.uint8), return_tensors="pt")
        outputs = self.body(**inputs.to(self.body.device))
        sizes = {"source_sizes": [photo.shape[:2]]} if self.body.config.model_type == "zoedepth" else {}
        answer = self.processor.post_process_depth_estimation(outputs, target_sizes=[photo.shape[:2]], **sizes)
        # Relative models answer in inverse depth, large for near; metric ones in metres.
        config = self.body.config
        inverse = getattr(config, "depth_estimation_type", "relative" if config.model_type == "dpt" else "metric")
        depth = answer[0]["predicted_depth"].float().cpu().numpy()
        return -depth if inverse == "relative" else depth


def stretched(depth: np.ndarray) -> np.ndarray:
    """Depth scaled so that the picture's nearest parts are 0 and its farthest 1."""
    near, far = np.percentile(depth, (0.5, 99.5))
    return np.clip((depth - near) / max(far - near, 1e-6), 0, 1).astype(np.float32)


def head_depth(head: DepthHead, grid: Tensor, photo: np.ndarray) -> np.ndarray:
    """Our head's depth for features [1,384,h,w], at the size of float RGB `photo`."""
    return stretched(follow_edges(to_array(head(grid)), photo, photo.shape[0] // grid.shape[2] // 2)[..., 0])


@torch.no_grad()
def estimate_depth(photo: np.ndarray, models: Models, tokens: int = DENSE_TOKENS) -> np.ndarray:
    """Float RGB [H,W,3] to float32 [H,W], from 0 near to 1 far. Fewer `tokens` make our head faster and coarser."""
    if models.choice.depth:
        depth = models.get(("depth", models.choice.depth), lambda: _DepthModel(models))(photo)
        return stretched(resize(depth, (photo.shape[0], photo.shape[1])))
    grid = load_encoder(models)(photo, tokens)[1]
    return head_depth(models.network(DepthHead), grid, photo)

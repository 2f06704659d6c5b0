"""Training the structure-driven CNN, on cues that a trained structure network completes."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from ...contour.cues import complete_cues, visible_cues
from ...loading.models import ModelChoice, Models
from ...networks.contour import ContourConfig, ContourNetwork, Cues
from ...networks.structure import StructureNetwork
from ..contour_critic import PatchCritic
from ..edits import Edits, EditSampler
from ..labelling import load_bank
from ..perceptual import RESNET, FrozenFeatures, evened, perceptual_loss, shifted, weighted_mean
from ..recipe import Losses, Recipe, Schedule, Source

_ROUNDS = 10  # Of cue diffusion: 70 pixels, further than nearly any grown area of a training crop.


class ContourRecipe(Recipe):
    """L1 and adversarial losses, as in the supplement, and a perceptual one.

    `structure` is the weights file of the structure network, by default the shipped one.
    """

    presets = {
        "shipped": ContourConfig(),
        "tiny": ContourConfig(widths=(8, 8, 16), context=(1,), context_width=16, blocks=0),
        "paper": ContourConfig(widths=(36, 72, 144), context=(), blocks=0),
    }
    schedule = Schedule(
        steps=30_000,
        batch=20,
        rate=2.5e-3,
        critic_rate=1e-3,
        betas=(0.8, 0.99),
        average=0.995,
        weight_decay=0.02,
        orthogonal=True,
    )
    data_note = "Photos with model-labelled outlines and depth"
    helpers = ("scene", "depth", "structure")
    settings = {
        "side": 160,
        "structure": "",
        "perceptual": RESNET,
        "perceptual_weight": 4.0,
        "colour_weight": 3.0,
        "adversarial_weight": 0.08,
        "critic_widths": (32, 64, 128),
        "checked": 256,
        "compile_features": False,
    }
    network: ContourNetwork
    critic: PatchCritic

    def __init__(self, source: Source, config: ContourConfig, settings: dict[str, Any]) -> None:
        self.chosen = settings
        self.network = ContourNetwork(config)
        self.critic = PatchCritic(3, settings["critic_widths"])
        self.structure = Models(ModelChoice(weights=source.weights), source.device).network(StructureNetwork)
        self.structure.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.perceptual = FrozenFeatures(settings["perceptual"], source.device)
        if settings["compile_features"]:
            self.perceptual.compile(dynamic=False)
        bank = load_bank(source)
        self.edits = EditSampler(bank, settings["side"])
        checked = EditSampler(bank, settings["side"], held_out=True).fixed(settings["checked"])
        self.checked = self._cues(checked), checked.photo

    @torch.no_grad()
    def _cues(self, edits: Edits) -> Cues:
        cues = visible_cues(edits.photo, edits.adjusted, edits.inclusion, edits.depth)
        return complete_cues(cues, self.structure, rounds=_ROUNDS)

    def losses(self, batch: int) -> Losses:
        edits = self.edits.draw(batch)
        made, real, area = shifted(self.network(self._cues(edits))[0], edits.photo, edits.adjusted.float())
        with torch.no_grad():
            real_maps = self.perceptual(real)
        weight = evened(area)
        fooled, critic = self.critic(made, real, area)
        losses = {
            "colour": weighted_mean((made - real).abs().mean(1, keepdim=True), weight),
            "perceptual": perceptual_loss(self.perceptual(made), real_maps, weight),
            "adversarial": fooled,
        }
        return {name: self.chosen[f"{name}_weight"] * loss for name, loss in losses.items()} | {"critic": critic}

    def validate(self, network: Any) -> dict[str, float]:
        """No figure is named "error": the blurriest network would win it, so the latest weights are exported."""
        cues, real = self.checked
        made = network(cues)[0].clamp(0, 1)
        maps, figures = (self.perceptual.forward(made), self.perceptual.forward(real)), {}
        for name, side in (("grown", cues.inclusion > 0), ("shrunk", cues.inclusion == 0)):
            area = (cues.adjusted & side).float()
            figures[f"{name}_perceptual"] = float(perceptual_loss(*maps, area))
            figures[f"{name}_colour"] = float(weighted_mean((made - real).abs().mean(1, keepdim=True), area))
            figures[f"{name}_texture"] = float(_roughness(made, area) / _roughness(real, area))
        return figures

    def samples(self, network: Any) -> Tensor:
        cues, real = Cues(*(part[:16] for part in self.checked[0])), self.checked[1][:16]
        return torch.stack([cues.photo, cues.structure, network(cues)[0], real], 1).flatten(0, 1)


def _roughness(photos: Tensor, area: Tensor) -> Tensor:
    fine = photos - F.avg_pool2d(photos, 3, 1, 1, count_include_pad=False)
    return weighted_mean(fine.abs().mean(1, keepdim=True), area)

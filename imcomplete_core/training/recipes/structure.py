"""Training the structure reconstruction network on photos with another photo's object cut out of them."""

from typing import Any

import torch
from torch import Tensor, nn

from ...contour.cues import reconstruct_background, visible_cues
from ...contour.filters import relative_total_variation
from ...networks.contour import Cues
from ...networks.pyramid import push_pull
from ...networks.structure import StructureConfig, StructureNetwork
from ..contour_critic import PatchCritic
from ..edits import Edits, EditSampler
from ..labelling import load_bank
from ..perceptual import weighted_mean
from ..recipe import Losses, Recipe, Schedule, Source


class StructureRecipe(Recipe):
    """L1 on the structure image and the depth, and a discriminator for each."""

    presets = {
        "shipped": StructureConfig(),
        "tiny": StructureConfig(widths=(4, 8, 8, 8), blocks=(1, 1, 0)),
        "paper": StructureConfig(widths=(64, 128, 256, 512), blocks=(4, 4, 4), first_kernel=7, kernel=5),
    }
    schedule = Schedule(
        steps=20_000, batch=24, rate=2e-3, critic_rate=5e-4, betas=(0.8, 0.99), average=0.99, orthogonal=True
    )
    data_note = "Photos with model-labelled outlines and depth"
    helpers = ("scene", "depth")
    settings = {"side": 160, "adversarial_weight": 0.004, "critic_widths": (16, 32, 64), "checked": 128}
    network: StructureNetwork
    critic: nn.ModuleList

    def __init__(self, source: Source, config: StructureConfig, settings: dict[str, Any]) -> None:
        self.adversarial_weight = settings["adversarial_weight"]
        self.network = StructureNetwork(config)
        self.critic = nn.ModuleList(PatchCritic(channels, settings["critic_widths"]) for channels in (3, 1))
        bank = load_bank(source)
        self.edits = EditSampler(bank, settings["side"])
        self.checked = _example(EditSampler(bank, settings["side"], held_out=True).fixed(settings["checked"], 1))

    def losses(self, batch: int) -> Losses:
        cues, truth = _example(self.edits.draw(batch, pasted_share=1))
        made, cut = reconstruct_background(cues, self.network), (cues.adjusted | (cues.inclusion > 0)).float()
        # The whole object is completed, but only its ends are ever uncovered.
        weight = cut + 2 * cues.adjusted
        losses = {}
        for name, part, critic in zip(("structure", "depth"), (slice(3), slice(3, 4)), self.critic, strict=True):
            fooled, losses[f"critic_{name}"] = critic(made[:, part], truth[:, part], cut)
            share = 1.0 if name == "structure" else 0.5
            losses[name] = share * _error(made[:, part], truth[:, part], weight)
            losses[f"adversarial_{name}"] = share * self.adversarial_weight * fooled
        return losses

    def validate(self, network: Any) -> dict[str, float]:
        cues, truth = self.checked
        made, area = reconstruct_background(cues, network), cues.adjusted.float()
        smooth = push_pull(cues.planes, ~cues.adjusted & (cues.inclusion == 0))
        return {
            f"{method}_{name}": float(_error(planes[:, part], truth[:, part], area))
            for method, planes in (("held_out", made), ("smooth_fill", smooth))
            for name, part in (("structure", slice(3)), ("depth", slice(3, 4)))
        }

    def samples(self, network: Any) -> Tensor:
        cues, truth = self.checked
        made = reconstruct_background(cues, network)
        columns = [cues.photo, made[:, :3], truth[:, :3], made[:, 3:].expand(-1, 3, -1, -1)]
        return torch.stack(columns, 1)[:16].flatten(0, 1)


def _example(edits: Edits) -> tuple[Cues, Tensor]:
    """The cues of pasted objects, and the true structure and depth of their ground."""
    truth = torch.cat([relative_total_variation(edits.ground.photo), edits.ground.depth], 1)
    return visible_cues(edits.photo, edits.adjusted, edits.inclusion, edits.depth), truth


def _error(made: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    return weighted_mean((made - truth).abs().mean(1, keepdim=True), weight)

"""The built-in painters: one generator, trained by OASIS's recipe or by SPADE's."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils import parametrize

from ...image.pictures import ERASED
from ...networks.base import Network
from ...networks.generator import Generator, GeneratorConfig
from ...vocabulary.classes import LABEL_COUNT, UNKNOWN
from ..adversarial import spectrally_normed
from ..labelling import load_bank
from ..painter_critics import FAKE, MultiScaleCritic, SegmentationCritic
from ..painter_data import Holed, HoledCrops, as_planned
from ..perceptual import RESNET, FrozenFeatures, evened, perceptual_loss, shifted, weighted_mean
from ..recipe import Losses, Recipe, Schedule, Source

_TINY = GeneratorConfig(side=64, widths=(8, 8, 16, 16), blocks=(1, 1, 1, 1), condition=8, noise=4)
_PAPER = GeneratorConfig(
    side=256, widths=(64, 128, 256, 512, 512), blocks=(1, 1, 1, 1, 2), attended=0, condition=128, noise=64
)
_CHECKED_CROPS = 32
_BACKGROUND_ADVERSARIAL_SHARE = 0.35  # Background should match the photo more than it should look typical of its class.
_SHARED_SETTINGS = {
    "perceptual": RESNET,
    "perceptual_weight": 8.0,
    "adversarial_weight": 1.0,
    "colour_weight": 8.0,
    "seam_weight": 8.0,
    "object_share": 0.6,
    "critic_width": 128,
    "compile_features": False,
}


class _PainterRecipe(Recipe):
    """What both recipes share: the data, and every loss but the adversarial ones."""

    data_note = "Photos with model-labelled maps"
    helpers = ("scene",)
    schedule = Schedule(
        steps=30_000,
        batch=32,
        rate=1.5e-3,
        critic_rate=1e-3,
        betas=(0.5, 0.99),
        weight_decay=0.08,
        final_rate=0.04,
        orthogonal=True,
    )
    network: Generator

    def __init__(self, source: Source, config: GeneratorConfig, settings: dict[str, Any]) -> None:
        self.chosen, self.device = settings, source.device
        self.network = Generator(config)
        self.perceptual = FrozenFeatures(settings["perceptual"], source.device)
        if settings["compile_features"]:
            self.perceptual.compile(dynamic=False)
        bank = load_bank(source)
        self.crops = HoledCrops(bank, config.side, settings["object_share"])
        self.checked = HoledCrops(bank, config.side, settings["object_share"], held_out=True).draw(_CHECKED_CROPS)
        self.checked_noise = self.network.draw_noise(_CHECKED_CROPS, (config.side, config.side), source.device)

    def losses(self, batch: int) -> Losses:
        crops = self.crops.draw(batch)
        output = self.network(*as_planned(crops), self.network.draw_noise(batch, crops.photo.shape[2:], self.device))
        losses = self._pixel_losses(output - crops.photo, crops)
        made, *moved = shifted(torch.where(crops.hole, output.clamp(0, 1), crops.photo), *crops)
        crops = Holed(*moved)
        weight = evened(crops.hole.float() * (1 + crops.new))
        with torch.no_grad():
            real_maps = self.perceptual(crops.photo)
        made_maps = self.perceptual(made)
        losses["perceptual"] = self.chosen["perceptual_weight"] * perceptual_loss(made_maps, real_maps, weight)
        with parametrize.cached():
            losses |= self.contest(crops, made, weight, real_maps, made_maps)
        losses["adversarial"] = self.chosen["adversarial_weight"] * losses["adversarial"]
        return losses

    def _pixel_losses(self, error: Tensor, crops: Holed) -> Losses:
        """An object's colour cannot be known, so asking for it exactly would turn every object grey."""
        hole = crops.hole.float()
        knowable = hole * torch.where(crops.new, 0.05, 1.0)
        near_edge = F.avg_pool2d(1 - F.avg_pool2d(hole, 4), 5, 1, 2)
        broad = F.avg_pool2d(error * knowable, 4).abs().mean(1, keepdim=True)
        return {
            "outside": 20 * weighted_mean(error.square().mean(1, keepdim=True), 1 - hole),
            "colour": self.chosen["colour_weight"] * weighted_mean(error.abs().mean(1, keepdim=True), knowable),
            "seam": self.chosen["seam_weight"] * weighted_mean(broad, near_edge * F.avg_pool2d(knowable, 4)),
        }

    def contest(
        self, crops: Holed, made: Tensor, weight: Tensor, real_maps: list[Tensor], made_maps: list[Tensor]
    ) -> Losses:
        """The critic's losses and the generator's against it, under `weight`. The maps are the perceptual ones."""
        raise NotImplementedError

    def _paint(self, network: Network) -> Tensor:
        output = network(*self.checked, self.checked_noise)
        return torch.where(self.checked.hole, output.clamp(0, 1), self.checked.photo)

    def validate(self, network: Network) -> dict[str, float]:
        """No figure is named "error": the blurriest painter would win it, so the latest weights are exported."""
        made, (photo, hole, _, _) = self._paint(network), self.checked
        distance = perceptual_loss(self.perceptual.forward(made), self.perceptual.forward(photo), hole.float())
        colour = weighted_mean((made - photo).abs().mean(1, keepdim=True), hole.float())
        return {"held_out_distance": float(distance), "held_out_colour": float(colour)}

    def samples(self, network: Network) -> Tensor:
        erased = torch.where(self.checked.hole, ERASED + 0.3 * self.checked.new, self.checked.photo)
        return torch.stack([erased, self._paint(network)], 1).flatten(0, 1)


class OasisRecipe(_PainterRecipe):
    """A segmentation discriminator with LabelMix. `backbone` names the frozen ResNet that it reads."""

    presets = {"shipped": GeneratorConfig(), "tiny": _TINY, "paper": _PAPER}
    settings = _SHARED_SETTINGS | {"backbone": RESNET, "label_mix_weight": 5.0}
    critic: SegmentationCritic

    def __init__(self, source: Source, config: GeneratorConfig, settings: dict[str, Any]) -> None:
        super().__init__(source, config, settings)
        same = settings["backbone"] == settings["perceptual"]
        self.backbone = self.perceptual if same else FrozenFeatures(settings["backbone"], source.device)
        channels = [level.shape[1] for level in self.backbone.forward(self.checked.photo[:1])[1:]]
        self.critic = spectrally_normed(SegmentationCritic(channels, settings["critic_width"]))

    def contest(
        self, crops: Holed, made: Tensor, weight: Tensor, real_maps: list[Tensor], made_maps: list[Tensor]
    ) -> Losses:
        if self.backbone is not self.perceptual:
            real_maps, made_maps = self.backbone(crops.photo), self.backbone(made)
        real, fake = self.critic(crops.photo, real_maps[1:]), self.critic(made, made_maps[1:])
        labels = crops.labels[:, 2::4, 2::4]
        weight = _class_balanced(F.avg_pool2d(weight, 4), labels[:, None])
        on_real, on_fake = real.float().log_softmax(3), fake.float().log_softmax(3)

        strength = (
            _BACKGROUND_ADVERSARIAL_SHARE
            + (1 - _BACKGROUND_ADVERSARIAL_SHARE) * F.max_pool2d(crops.new.float(), 4)[:, 0]
        )

        def cross_entropy(chances: Tensor) -> Tensor:
            return -weighted_mean(chances[:, None], weight)

        return {
            "adversarial": cross_entropy(on_fake.gather(3, labels[..., None])[..., 0] * strength),
            "critic_real": cross_entropy(on_real.gather(3, labels[..., None])[..., 0]),
            "critic_fake": cross_entropy(on_fake[..., FAKE]),
            "critic_label_mix": self.chosen["label_mix_weight"] * self._label_mix(crops, made.detach(), real, fake),
        }

    def _label_mix(self, crops: Holed, made: Tensor, real: Tensor, fake: Tensor) -> Tensor:
        """Mixing two pictures class by class must mix their scores alike. A quarter of the batch is tested."""
        labels = crops.labels[::4]
        coins = torch.rand(len(labels), LABEL_COUNT, device=self.device) < 0.5
        takes_real = coins.gather(1, labels.flatten(1)).view(labels.shape)
        mixed = torch.where(takes_real[:, None], crops.photo[::4], made[::4])
        expected = torch.where(takes_real[:, 2::4, 2::4, None], real[::4], fake[::4])
        return F.mse_loss(self.critic(mixed, self.backbone.forward(mixed)[1:]), expected)


class SpadeRecipe(_PainterRecipe):
    """Multi-scale patch discriminators with the hinge loss and feature matching."""

    presets = {
        "shipped": GeneratorConfig(widths=(48, 80, 128, 160), blocks=(1, 1, 1, 1), condition=48),
        "tiny": _TINY,
        "paper": _PAPER,
    }
    settings = _SHARED_SETTINGS | {"matching_weight": 10.0}
    critic: MultiScaleCritic

    def __init__(self, source: Source, config: GeneratorConfig, settings: dict[str, Any]) -> None:
        super().__init__(source, config, settings)
        self.critic = spectrally_normed(MultiScaleCritic(settings["critic_width"]))

    def contest(
        self, crops: Holed, made: Tensor, weight: Tensor, real_maps: list[Tensor], made_maps: list[Tensor]
    ) -> Losses:
        described = self.critic.describe(crops.labels)
        scales = list(zip(self.critic(crops.photo, described), self.critic(made, described), strict=True))
        gaps = [(a.detach() - b).abs() for real, fake in scales for a, b in zip(real[:-1], fake[:-1], strict=True)]

        def mean(maps: list[Tensor]) -> Tensor:
            return torch.stack([weighted_mean(values.mean(1, keepdim=True), weight) for values in maps]).mean()

        return {
            "adversarial": -mean([fake[-1] for _, fake in scales]),
            "matching": self.chosen["matching_weight"] * mean(gaps),
            "critic": mean([F.relu(1 - real[-1]) + F.relu(1 + fake[-1]) for real, fake in scales]),
        }


def _class_balanced(weight: Tensor, labels: Tensor) -> Tensor:
    """`weight` with rare classes raised, as far as a small batch allows, and unknown places left out."""
    totals = weight.new_zeros(LABEL_COUNT).index_add(0, labels.flatten(), weight.flatten())
    return weight * (labels != UNKNOWN) * (totals / totals.sum().clamp_min(1e-6) + 0.02).pow(-0.25)[labels]

"""The model families, and how each is sampled. Both back ends read this one table.

Sampler, scheduler, steps, CFG, guidance and shift are those of ComfyUI's blueprint for the family, where it has one.
"""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from ...errors import ImCompleteError
from ...values import Report

FLUX2_SCHEDULER = "Flux2Scheduler"
_LOW_ON_FLOW = ("karras", "exponential", "kl_optimal")  # They spend nearly every step at the end of a flow's range.
_SD_CFG = 6.0


@dataclass(frozen=True)
class Family:
    """One family. `architecture` is its class in `comfy.supported_models`, and `pipeline` its pipeline in diffusers.

    Families that share an architecture differ in having `guidance`, or else by `sign`, a pattern in the model's name.
    `side` is the working size and `cell` the pixels to one place of the network. `words` is the kind of prompt that
    the encoder reads, and `attention` the kind that confines prompts to regions. Without `float16`, it overflows.
    The last four are what the blueprint adds to the model.
    """

    name: str
    architecture: str = ""
    pipeline: str = ""
    sign: str = ""
    side: int = 1024
    cell: int = 16
    flow: bool = True
    sampler: str = "euler"
    scheduler: str = "simple"
    steps: int = 20
    cfg: float = 1.0
    guidance: float | None = None
    denoise: float = 0.8
    object_denoise: float = 0.9
    float16: bool = False
    words: Literal["tags", "sentences", "instruction"] = "sentences"
    attention: Literal["cross", "joint"] | None = "joint"
    shift: float | None = None
    differential: bool = False
    cfg_norm: bool = False
    reference_method: str = ""

    @property
    def edits(self) -> bool:
        """Whether the model redraws a whole reference picture as it is told, and takes no mask."""
        return self.words == "instruction"


_FROM_NOISE: dict[str, Any] = {"denoise": 1.0, "object_denoise": 1.0}
_EDITS: dict[str, Any] = _FROM_NOISE | {"words": "instruction", "attention": None}
_FLUX2: dict[str, Any] = _EDITS | {"scheduler": FLUX2_SCHEDULER}
_QWEN_EDIT: dict[str, Any] = _EDITS | {"pipeline": "QwenImageEditPlusPipeline", "cfg": 4.0, "cfg_norm": True}
_Z_IMAGE: dict[str, Any] = {"pipeline": "ZImageInpaintPipeline", "sampler": "res_multistep"}
_DIFFUSION: dict[str, Any] = {"cell": 8, "flow": False, "sampler": "dpmpp_2m", "scheduler": "karras", "cfg": _SD_CFG}
_UNET: dict[str, Any] = _DIFFUSION | {"float16": True, "words": "tags", "attention": "cross"}

SD15 = Family("SD 1.5", "SD15", "StableDiffusionInpaintPipeline", side=512, **_UNET)
_TABLE = (
    Family("SD 2 768-v", "SD20", SD15.pipeline, "v_prediction", side=768, **_UNET),
    Family("SD 2", "SD20", SD15.pipeline, side=512, **_UNET),
    SD15,
    Family("SDXL", "SDXL", "StableDiffusionXLInpaintPipeline", **_UNET),
    Family("SD 3", "SD3", "StableDiffusion3InpaintPipeline", scheduler="sgm_uniform", cfg=4.0, float16=True),
    Family("Flux Kontext", "Flux", "FluxKontextPipeline", "kontext", guidance=2.5, **_EDITS),
    Family("Flux dev", "Flux", "FluxInpaintPipeline", guidance=3.5),
    Family("Flux schnell", "FluxSchnell", "FluxInpaintPipeline", steps=4),
    Family(
        "Flux Fill",
        "FluxInpaint",
        "FluxFillPipeline",
        scheduler="normal",
        guidance=30.0,
        differential=True,
        **_FROM_NOISE,
    ),
    Family("Flux 2 dev", "Flux2", "Flux2Pipeline", guidance=4.0, **_FLUX2),
    Family("Flux 2 Klein", "Flux2", "Flux2KleinPipeline", "^(?!.*base).*klein", steps=4, **_FLUX2),
    Family("Flux 2 Klein base", "Flux2", "Flux2KleinPipeline", cfg=5.0, **_FLUX2),
    Family(
        "Qwen-Image-Edit 2511",
        "QwenImage",
        sign="2511",
        steps=40,
        shift=3.1,
        reference_method="index_timestep_zero",
        **_QWEN_EDIT,
    ),
    Family("Qwen-Image-Edit", "QwenImage", sign="edit", shift=3.0, **_QWEN_EDIT),
    Family("Qwen-Image", "QwenImage", "QwenImageInpaintPipeline", cfg=4.0, shift=3.1),
    Family("Z-Image base", "ZImage", sign=r"^(?!.*turbo).*(base|z.image($|.(bf|fp)\d))", steps=25, cfg=4.0, **_Z_IMAGE),
    Family("Z-Image Turbo", "ZImage", steps=8, **_Z_IMAGE),
)
FAMILIES = {family.name: family for family in _TABLE}
_OTHER_FLOW = Family("an unknown flow model", cfg=4.0, attention=None)
_OTHER_DIFFUSION = Family("an unknown diffusion model", attention=None, **_DIFFUSION)


@dataclass(frozen=True)
class Sampling:
    """What the artist has set. Whatever is 0 or empty follows the model's family."""

    family: str = ""
    steps: int = 0
    cfg: float = 0
    guidance: float = 0
    sampler: str = ""
    scheduler: str = ""

    def __post_init__(self) -> None:
        if self.family and self.family not in FAMILIES:
            raise ImCompleteError(f"There is no family '{self.family}'. Choose {', '.join(FAMILIES)}.")
        if not (self.steps >= 0 and self.cfg >= 0 and self.guidance >= 0):
            raise ImCompleteError("Set the steps, CFG and guidance above 0, or to 0 for the model's own.")


def settle(architecture: str, label: str, guided: bool, flow: bool, chosen: Sampling) -> tuple[Family, Report]:
    """How to sample a model: its family with the artist's settings, and what was assumed or had to be corrected.

    `label` holds the model's name, and a `guided` model has a guidance input. An unknown one goes by `flow`.
    """
    kin = [
        family for family in _TABLE if family.architecture == architecture and (family.guidance is not None) == guided
    ]
    other = replace(_OTHER_FLOW, guidance=3.5, cfg=1.0) if guided else _OTHER_FLOW if flow else _OTHER_DIFFUSION
    family = next((each for each in kin if re.search(each.sign, label, re.IGNORECASE)), other)
    found, doubted = [], []
    if chosen.family:
        if FAMILIES[chosen.family] not in kin:
            raise ImCompleteError(f"The family is set to {chosen.family}, but the model is {family.name}. Use auto.")
        family = FAMILIES[chosen.family]
    elif not kin:
        doubted.append("The model's family is unknown. Set the steps and CFG that its makers give.")
    elif family.flow and not family.sign and len(kin) > 1:
        twins = " or ".join(each.name for each in kin if each is not family)
        found.append(f"The model was taken for {family.name}. If it is {twins}, set the family.")
    own = {name: value for name, value in vars(chosen).items() if value and name != "family"}
    if family.flow and chosen.scheduler in _LOW_ON_FLOW:
        doubted.append(f"The scheduler {own.pop('scheduler')} cannot work on {family.name}, so its own was used.")
    if family.cfg == 1 and chosen.cfg == _SD_CFG:
        doubted.append(f"CFG {own.pop('cfg'):g} is Stable Diffusion's and burns {family.name}, so CFG 1 was used.")
    if chosen.guidance and not guided:
        doubted.append(f"Guidance {own.pop('guidance'):g} was left out: {family.name} has no such input.")
    return replace(family, **own), Report(found=tuple(found), doubted=tuple(doubted))


def from_noise(family: Family) -> Family:
    """The family, for a model that is told the picture in another way and so keeps nothing of the draft."""
    return replace(family, **_FROM_NOISE)

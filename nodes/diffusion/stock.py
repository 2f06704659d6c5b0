"""ComfyUI's own nodes, run as its blueprints run them."""

from typing import Any

from comfy_extras.nodes_cfg import CFGNorm
from comfy_extras.nodes_differential_diffusion import DifferentialDiffusion
from comfy_extras.nodes_model_advanced import ModelSamplingAuraFlow

from ...imcomplete_core.painting.diffusion.families import Family


def run(node: Any, **inputs: Any) -> Any:
    """The first output of a node of either API."""
    return getattr(node(), node.FUNCTION)(**inputs)[0]


def as_in_blueprint(model: Any, family: Family) -> Any:
    """The model with the patches of its family's blueprint, but for those that the artist has a node for already."""
    if family.shift and "model_sampling" not in model.object_patches:
        model = run(ModelSamplingAuraFlow, model=model, shift=family.shift)
    if family.cfg_norm and not model.model_options.keys() & {"sampler_post_cfg_function", "sampler_cfg_function"}:
        model = run(CFGNorm, model=model, strength=1.0)
    if family.differential and "denoise_mask_function" not in model.model_options:
        model = run(DifferentialDiffusion, model=model)
    return model

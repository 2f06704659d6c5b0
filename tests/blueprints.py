"""Runs one of ComfyUI's blueprints in this process, node by node, on micro models and a given crop."""

import importlib
import json
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import micro
import torch
from host import comfyui_folder

_EXTRAS = "cfg controlnet custom_sampler differential_diffusion edit_model flux images mask model_advanced qwen"
_UNCHANGED = {"LoraLoaderModelOnly", "FluxKontextImageScale", "ImageScaleToTotalPixels", "GrowMask", "ImageBlur"}
_SEED_CONTROLS = ("fixed", "randomize")


def latent(name, pixels, mask, prompt, seed):
    """The latent that the blueprint decodes, and the file of its model.

    Its switches are off and it has no LoRA. It gets the crop and mask unscaled, and if it makes a picture from nothing,
    they take the place of its empty latent. Prompts that lead to a negative input stay as they are.
    """
    graphs = json.loads((comfyui_folder() / "blueprints" / f"{name}.json").read_bytes())["definitions"]["subgraphs"]
    loaded = SimpleNamespace()

    def load(unet_name, **_):
        loaded.name = Path(unet_name).stem
        loaded.model, loaded.clip, loaded.vae = micro.checkpoint(loaded.name)

    def start(**_):
        return [{"samples": loaded.vae.encode(pixels), "noise_mask": mask}]

    def with_picture(vae, **inputs):  # This node would enlarge the reference to 1 MP.
        same_crop = SimpleNamespace(encode=lambda _: vae.encode(pixels))
        return _call("TextEncodeQwenImageEditPlus", inputs | {"vae": same_crop})

    load(next(node["widgets_values"][0] for node in graphs[0]["nodes"] if node["type"] == "UNETLoader"))
    own = {
        "UNETLoader": lambda **_: [loaded.model],
        "CLIPLoader": lambda **_: [loaded.clip],
        "DualCLIPLoader": lambda **_: [loaded.clip],
        "VAELoader": lambda **_: [loaded.vae],
        "ControlNetLoader": lambda **_: [micro.inpainting_control_net()],
        "EmptySD3LatentImage": start,
        "TextEncodeQwenImageEditPlus": with_picture,
    }

    def evaluated(graph, given):
        nodes, links = ({each["id"]: each for each in graph[kind]} for kind in ("nodes", "links"))

        def value(link):
            link = links[link]
            return (
                given[link["origin_slot"]] if link["origin_id"] < 0 else outputs(link["origin_id"])[link["origin_slot"]]
            )

        @cache
        def outputs(key):
            node = nodes[key]
            kind, wired = node["type"], {each["name"]: each["link"] for each in node["inputs"] if each.get("link")}
            if kind == "ComfySwitchNode":
                return [value(wired["on_false"])]
            if kind.startswith("Primitive"):
                return node["widgets_values"]
            values = {name: each for name, link in wired.items() if (each := value(link)) is not None}
            if kind in _UNCHANGED:
                return list(values.values())
            if inner := next((each for each in graphs if each["id"] == kind), None):
                return evaluated(inner, [values.get(each["name"]) for each in inner["inputs"]])
            if kind == "VAEDecode":
                return [values["samples"]["samples"]]
            inputs = _widgets(node) | values
            inputs |= {name: seed for name in ("seed", "noise_seed") if name in inputs}
            if any(name in wired for name in ("text", "prompt")) and "negative" not in node.get("title", "").lower():
                inputs |= {name: prompt for name in ("text", "prompt") if name in inputs}
            return own[kind](**inputs) if kind in own else _call(kind, inputs)

        return [value(each["linkIds"][0]) for each in graph["outputs"]]

    unused = {"IMAGE": pixels, "MASK": mask}
    with torch.random.fork_rng(devices=[]):
        return evaluated(graphs[0], [unused.pop(each["type"], None) for each in graphs[0]["inputs"]])[0], loaded.name


@cache
def _node(kind):
    modules = [
        importlib.import_module(name) for name in ("nodes", *(f"comfy_extras.nodes_{n}" for n in _EXTRAS.split()))
    ]
    return next(getattr(module, kind) for module in modules if hasattr(module, kind))


def _call(kind, inputs):
    if kind == "GetImageSize":  # It would write to the server.
        return inputs["image"].shape[2], inputs["image"].shape[1]
    return getattr(_node(kind)(), _node(kind).FUNCTION)(**inputs)


def _widgets(node):
    """A node's stored values, by name."""
    if node["type"].endswith(("Loader", "LatentImage")) and "Flux2" not in node["type"]:
        return {}
    declared = _node(node["type"]).INPUT_TYPES()
    inputs = declared["required"] | declared.get("optional", {})
    names = [
        n
        for n, (kind, *_) in inputs.items()
        if not isinstance(kind, str) or kind in ("INT", "FLOAT", "STRING", "BOOLEAN", "COMBO")
    ]
    return dict(
        zip(names, [each for each in node.get("widgets_values") or () if each not in _SEED_CONTROLS], strict=False)
    )

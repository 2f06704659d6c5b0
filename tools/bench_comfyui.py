"""`imcomplete bench comfyui`: our painting beside the stock nodes, on one SD 1.5 with random weights."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import stock
from host import import_host
from random_comfy import comfy_sd15

from imcomplete_core.evaluation.bench import add_arguments
from imcomplete_core.evaluation.bench_painting import Backend, compare
from imcomplete_core.loading.models import Models


def comfy_backend(pack, parts):
    import comfy.utils

    comfy.utils.set_progress_bar_enabled(False)
    inpainter = partial(pack("nodes.diffusion.inpainter").ComfyInpainter, *parts)
    return Backend(parts[0].model.diffusion_model, inpainter, partial(stock.paper_scheme, *parts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    options = parser.parse_args()
    models = Models(device=options.device)
    with tempfile.TemporaryDirectory() as base:
        pack = import_host(Path(base), cpu=models.device.type == "cpu")
        print(compare(comfy_backend(pack, comfy_sd15(models.fast_dtype)), models, options))

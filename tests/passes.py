"""One small diffusion pass, for the tests of the back ends."""

import numpy as np
from plans import rectangle

from imcomplete_core.painting.diffusion.inpainter import PassInput, Wording
from imcomplete_core.painting.diffusion.seams import soft_mask

SKY, GRASS = Wording("sky", "text"), Wording("grass", "cow")


def job_of(prompts, seeds=(7,), strength=1.0):
    """A random 96x64 crop whose upper part is region 0 and whose lower part is region 1."""
    size = (64, 96)
    picture = np.random.default_rng(0).random((1, *size, 3), np.float32)
    owner = rectangle(size, 0, 27, 96, 64).astype(np.int16)
    mask = soft_mask(rectangle(size, 25, 14, 66, 46), rectangle(size, 21, 10, 70, 50), 8)
    return PassInput(picture, mask, prompts, owner, np.zeros(size, np.uint8), seeds, strength)


def painted(inpainter, job, progress=lambda *_: None):
    inpainter.encode([job.prompts])
    return inpainter.paint(job, progress)


def counted(module):
    """A list that gets the batch size of each call of `module`."""
    batches = []
    module.register_forward_pre_hook(
        lambda _, args, named: batches.append(len(args[0] if args else named["hidden_states"])), with_kwargs=True
    )
    return batches

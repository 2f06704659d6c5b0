"""The one training loop: progress, resume and export for every recipe."""

import copy
import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import torch
from accelerate import Accelerator
from einops import rearrange
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn
from tqdm import tqdm

from ..errors import ImCompleteError
from ..image.saving import replacing
from ..loading.weights import save_weights
from .muon import Muon
from .recipe import Losses, Recipe, Schedule

_WARM_UP = 0.02
_EAGER_STEPS = 3


@dataclass(frozen=True)
class Run:
    """One training run. It ends after the schedule's steps or `minutes` of stepping, whichever comes first."""

    name: str
    folder: Path
    schedule: Schedule
    minutes: float = math.inf
    checks: int = 10
    seed: int = 0
    compiled: bool = False
    data: str = ""  # What the exported weights say that they learned from.


class _Optimised(nn.Module):
    """A module with its optimiser: the network, or its critic."""

    def __init__(self, module: nn.Module, rate: float, schedule: Schedule, accelerator: Accelerator) -> None:
        super().__init__()
        self.module = module.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.accelerator = accelerator
        self.full_rate = rate
        self.rate = torch.tensor(rate, device=accelerator.device)
        self.trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
        groups = [
            {"params": [p for p in self.trained if p.ndim > 1], "weight_decay": schedule.weight_decay},
            {"params": [p for p in self.trained if p.ndim <= 1], "weight_decay": 0.0},
        ]
        on_gpu = accelerator.device.type == "cuda"
        method = Muon if schedule.orthogonal else torch.optim.AdamW
        self.optimiser = method(groups, self.rate, schedule.betas, fused=on_gpu, capturable=on_gpu)

    def differentiate(self, loss: Tensor, again: bool) -> None:
        self.optimiser.zero_grad()
        loss.backward(inputs=self.trained, retain_graph=again)

    def update(self) -> None:
        gradients = [parameter.grad for parameter in self.trained if parameter.grad is not None]
        if self.accelerator.num_processes > 1:
            for gradient in gradients:
                gradient.copy_(self.accelerator.reduce(gradient, "mean"))
        nn.utils.clip_grad_norm_(self.trained, 10.0)
        self.optimiser.step()

    def get_extra_state(self) -> object:
        return self.optimiser.state_dict()

    def set_extra_state(self, state: dict[str, object]) -> None:
        self.optimiser.load_state_dict(state)
        for group in self.optimiser.param_groups:
            group["lr"] = self.rate


class _Trainer(nn.Module):
    """Everything that a checkpoint holds."""

    def __init__(self, recipe: Recipe, schedule: Schedule, accelerator: Accelerator) -> None:
        super().__init__()
        self.recipe, self.schedule, self.accelerator = recipe, schedule, accelerator
        self.network = _Optimised(recipe.network, schedule.rate, schedule, accelerator)
        plain = replace(schedule, orthogonal=False)
        self.critic = _Optimised(recipe.critic, schedule.critic_rate, plain, accelerator) if recipe.critic else None
        self.average = copy.deepcopy(recipe.network).eval().requires_grad_(False)
        self.steps, self.seconds, self.best = 0, 0.0, math.inf

    def pace(self, progress: float) -> None:
        """Set the rates: a short warm-up, then a cosine down to the final rate."""
        floor = self.schedule.final_rate
        warm = min(max(progress / _WARM_UP, (self.steps + 1) / 500), 1)
        share = warm * (floor + (1 - floor) * (1 + math.cos(math.pi * progress)) / 2)
        for part in filter(None, (self.network, self.critic)):
            part.rate.fill_(part.full_rate * share)

    def step(self) -> Losses:
        with self.accelerator.autocast():
            losses = self.recipe.losses(self.schedule.batch)
        totals = [[v.float() for k, v in losses.items() if k.startswith("critic") == side] for side in (False, True)]
        self.network.differentiate(torch.stack(totals[0]).sum(), again=self.critic is not None)
        if self.critic:
            self.critic.differentiate(torch.stack(totals[1]).sum(), again=False)
            self.critic.update()
        self.network.update()
        return {name: loss.detach() for name, loss in losses.items()}

    @torch.no_grad()
    def update_average(self) -> None:
        """The exponential moving average of the weights, which forgets faster in the first steps."""
        update = get_ema_multi_avg_fn(min(self.schedule.average, self.steps / (self.steps + 9)))
        update(list(self.average.parameters()), list(self.recipe.network.parameters()), None)
        for mean, current in zip(self.average.buffers(), self.recipe.network.buffers(), strict=True):
            mean.copy_(current)

    def get_extra_state(self) -> object:
        return self.steps, self.seconds, self.best

    def set_extra_state(self, state: tuple[int, float, float]) -> None:
        self.steps, self.seconds, self.best = state


def fit(recipe: Recipe, run: Run, accelerator: Accelerator) -> Path:
    """Train, resuming from the run's folder if it holds a checkpoint. Returns the exported weights file."""
    trainer = _Trainer(recipe, run.schedule, accelerator)
    checkpoint = run.folder / "checkpoint.pt"
    if checkpoint.is_file():
        try:
            trainer.load_state_dict(torch.load(checkpoint, "cpu", weights_only=True))
        except RuntimeError as error:
            raise ImCompleteError(f"{checkpoint} is from another network or size. Choose another --out.") from error
        processes = f" in {accelerator.num_processes} processes" if accelerator.num_processes > 1 else ""
        accelerator.print(f"Resuming {run.name} at step {trainer.steps}{processes}.")
    if run.compiled:
        recipe.network.compile()
    torch.manual_seed(hash((run.seed, accelerator.process_index, trainer.steps)))

    def progress() -> float:
        done = max(trainer.steps / run.schedule.steps, trainer.seconds / 60 / run.minutes)
        if accelerator.num_processes > 1:
            done = float(accelerator.gather(torch.tensor([done], device=accelerator.device)).max())
        return min(done, 1.0)

    step, done, taken = trainer.step, progress(), 0
    bar = tqdm(desc=run.name, total=100, initial=int(done * 100), unit="%", disable=None)
    while done < 1:
        started = time.perf_counter()
        trainer.pace(done)
        if taken == 0 and accelerator.device.type == "cuda" and accelerator.num_processes == 1:
            step = _recorded(trainer.step)
            started = time.perf_counter()
        losses = step()
        trainer.update_average()
        taken, trainer.steps = taken + 1, trainer.steps + 1
        if taken % 10 == 0 and not all(math.isfinite(loss) for loss in losses.values()):
            raise ImCompleteError(f"{run.name} diverged at step {trainer.steps}. Resume it with a lower --rate.")
        trainer.seconds += time.perf_counter() - started
        before, done = done, progress()
        bar.update(int(done * 100) - int(before * 100))
        if int(done * run.checks) > int(before * run.checks) and accelerator.is_main_process:
            _check(trainer, run, losses)
            with replacing(checkpoint) as file:
                torch.save(trainer.state_dict(), file)
    bar.close()
    accelerator.wait_for_everyone()
    return run.folder / f"{run.name}.safetensors"


def _recorded(step: Callable[[], Losses]) -> Callable[[], Losses]:
    """`step` as a CUDA graph. Small networks otherwise spend their time launching kernels."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(_EAGER_STEPS):
            step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        losses = step()

    def replay() -> Losses:
        graph.replay()
        return losses

    return replay


@torch.no_grad()
def _check(trainer: _Trainer, run: Run, losses: Losses) -> None:
    """Validate the mean weights, log the figures, and export them if they are the best so far."""
    with trainer.accelerator.autocast():
        figures = trainer.recipe.validate(trainer.average)
        samples = trainer.recipe.samples(trainer.average)
    if figures.get("error", -math.inf) <= trainer.best:
        trainer.best = figures.get("error", math.inf)
        save_weights(trainer.average, run.folder / f"{run.name}.safetensors", run.data, trainer.steps)
    values = {"step": trainer.steps, "seconds": trainer.seconds, **losses, **figures}
    line = json.dumps({name: round(float(value), 4) for name, value in values.items()})
    tqdm.write(f"{run.name} {line}")
    with (run.folder / "log.jsonl").open("a") as log:
        log.write(line + "\n")
    if samples is not None:
        rows = max(len(samples) // 8, 1)
        sheet = rearrange(samples[: rows * 8].float().clamp(0, 1).flip(1), "(r c) k h w -> (r h) (c w) k", r=rows)
        cv2.imencode(".jpg", (sheet * 255).byte().cpu().numpy())[1].tofile(run.folder / "samples.jpg")

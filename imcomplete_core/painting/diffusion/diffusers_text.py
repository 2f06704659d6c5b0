"""Text for a diffusers pipeline: encoded once, never cut, and confined to its regions."""

import inspect
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ...errors import ImCompleteError
from .inpainter import PassInput
from .joint import JointAttention
from .regional import RegionalAttention, Routing

_MOST_TOKENS = 512
_TEMPLATE_TOKENS = 64  # A language model's chat template goes around the prompt.


def token_limit(pipeline: Any) -> tuple[Any, int]:
    """The tokenizer of the encoder that reads the most, and how many tokens that is."""
    tokenizer = [part for name, part in sorted(pipeline.components.items()) if name.startswith("tokenizer") and part][
        -1
    ]
    tokenizer = getattr(tokenizer, "tokenizer", tokenizer)  # Flux 2 dev keeps it in a processor.
    return tokenizer, min(tokenizer.model_max_length, _MOST_TOKENS)


def check_length(pipeline: Any, text: str) -> None:
    tokenizer, limit = token_limit(pipeline)
    limit -= _TEMPLATE_TOKENS * bool(tokenizer.chat_template)
    if (count := _tokens(tokenizer, text)) > limit:
        raise ImCompleteError(
            f"The prompt '{text[:40]}…' has {count} tokens, and this model reads {limit}. Shorten it."
        )


def encoded_by_clip(pipeline: Any, text: str) -> tuple[Tensor, Tensor]:
    """A UNet's tokens [1,T,D] and pooled text [1,D]. A long text is read in pieces, and pooled from the first."""
    tokenizer, limit = token_limit(pipeline)
    pieces, width = [text], len(text)
    while max(_tokens(tokenizer, piece) for piece in pieces) > limit:
        width = width * 3 // 4
        pieces = textwrap.wrap(text, width)
    tokens, _, *pooled = pipeline.encode_prompt(
        pieces, device=pipeline._execution_device, num_images_per_prompt=1, do_classifier_free_guidance=False
    )
    return tokens.flatten(0, 1)[None], (pooled[0] if pooled else tokens[:, 0])[:1]


def encoded_whole(pipeline: Any, text: str) -> tuple[Tensor, Tensor]:
    """A transformer's tokens [1,T,D] and pooled text [1,D], which is empty if it takes none."""
    options = dict.fromkeys(("prompt", "prompt_2", "prompt_3"), text) | {
        "max_sequence_length": token_limit(pipeline)[1],
        "do_classifier_free_guidance": False,
    }
    known = inspect.signature(pipeline.encode_prompt).parameters
    tokens, *rest = pipeline.encode_prompt(**{name: value for name, value in options.items() if name in known})
    pooled = (each for each in rest if isinstance(each, Tensor) and each.is_floating_point())
    return tokens[0][None], next(pooled, torch.empty(1, 0))


@contextmanager
def cross_attending(unet: nn.Module, request: PassInput, texts: dict[str, Tensor]) -> Iterator[None]:
    """Confine each prompt to its region. The UNet is left as it was, however the pass ends."""
    positive, negative = ([texts[text] for text in kind] for kind in zip(*request.prompts.regions, strict=True))
    attention = RegionalAttention(request.owner, positive, negative)
    pending: list[Routing] = []

    def before(_: nn.Module, args: tuple[Tensor], options: dict[str, Any]) -> tuple[tuple[Tensor], dict[str, Any]]:
        slots, texts, routing = attention.spread(args[0], (1, 0) if len(args[0]) > len(request.seeds) else (0,))
        pending.append(routing)
        return (slots,), {**options, "encoder_hidden_states": texts}

    with ExitStack() as hooks:
        # cuDNN builds a new attention plan for each shape, and the slots' shapes differ from picture to picture.
        hooks.callback(torch.backends.cuda.enable_cudnn_sdp, torch.backends.cuda.cudnn_sdp_enabled())
        torch.backends.cuda.enable_cudnn_sdp(False)
        for name, layer in unet.named_modules():
            if name.endswith(".attn2"):
                hooks.enter_context(layer.register_forward_pre_hook(before, with_kwargs=True))
                hooks.enter_context(layer.register_forward_hook(lambda _, __, out: pending.pop().gather(out)))
        yield


@contextmanager
def jointly_attending(transformer: nn.Module, attention: JointAttention) -> Iterator[None]:
    """Send every attention call of a transformer through `attention`."""
    mode = _Confined(attention)

    def enter(*_: object) -> None:
        mode.__enter__()

    with (
        transformer.register_forward_pre_hook(enter),
        transformer.register_forward_hook(lambda *_: mode.__exit__(None, None, None), always_call=True),
    ):
        yield


class _Confined(TorchFunctionMode):
    def __init__(self, attention: JointAttention) -> None:
        super().__init__()
        self._attention = attention

    def __torch_function__(self, call: Any, _: object, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        options = dict(kwargs or {})
        if call is not torch.nn.functional.scaled_dot_product_attention:
            return call(*args, **options)
        tensors = [*args, *(options.pop(name) for name in ("query", "key", "value")[len(args) :])]
        if self._attention.confines(tensors[0]):
            options.pop("attn_mask", None)  # One text fills the whole batch, so nothing is masked.
        return self._attention(partial(call, **options), *tensors)


def _tokens(tokenizer: Any, text: str) -> int:
    return len(tokenizer(text, verbose=False).input_ids)

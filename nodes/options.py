"""The widgets that say how to plan."""

from typing import Any

from comfy_api.latest import io

RARE: dict[str, Any] = {"optional": True, "advanced": True}


def object_input() -> io.Input:
    return io.String.Input(
        "object",
        default="",
        multiline=True,
        placeholder="object: empty for the best guess",
        tooltip='What to put in the hole: any text, such as "brass lantern", or "none" for background only. '
        'Empty takes the best guess. ";" separates holes, largest first, and each line is one picture of a batch.',
    )


def prompts_input(**options: Any) -> io.Input:
    return io.String.Input(
        "prompts",
        default="",
        multiline=True,
        placeholder="sky: stormy sky at dusk",
        tooltip='New prompts for segments, one a line, as "sky: stormy sky at dusk". The preview shows the names, '
        'and "object" stands for the new object.',
        **options,
    )


def grow_input() -> io.Input:
    return io.Int.Input("grow", default=0, min=0, max=1024, tooltip="Grow the mask by this many pixels first.", **RARE)


def given(values: dict[str, Any], *names: str, **renamed: str) -> dict[str, Any]:
    """The values of these inputs that are set, by their own names or as the fields that they are `renamed` to."""
    fields = dict(zip(names, names, strict=True)) | renamed
    return {field: values[name] for field, name in fields.items() if values.get(name) is not None}

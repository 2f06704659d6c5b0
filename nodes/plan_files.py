"""Saving and loading plans, always inside ComfyUI's own folders."""

import asyncio
import hashlib
import re
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

import folder_paths
from aiohttp import web
from comfy_api.latest import io

from ..imcomplete_core.errors import ImCompleteError
from ..imcomplete_core.planning.storage import SUFFIX, load_plan, save_plan
from ..imcomplete_core.planning.summary import describe_plan
from ..imcomplete_core.values import Plan
from . import sockets
from .convert import report, shown
from .models import Node

_FOLDERS = ("input", "output")
_DATE_FIELDS = {"y": "year", "M": "month", "d": "day", "h": "hour", "m": "minute", "s": "second"}
_MOST_LISTED = 200
_saved = defaultdict[str | None, list[Path]](list)  # By prefix: the files that were last written.
_losses = Counter[str | None]()


def _inside(kind: str, name: str) -> Path:
    folder = Path(folder_paths.get_directory_by_type(kind)).resolve()
    if not (path := (folder / name).resolve()).is_relative_to(folder):
        raise ImCompleteError(f"{name!r} leads outside ComfyUI's {kind} folder. Give a name inside it.")
    return path


def _dated(prefix: str) -> str:
    """With each `%date:yyyy-MM-dd%` filled in. ComfyUI's page does that only for its own nodes."""
    now = datetime.now()

    def field(code: re.Match[str]) -> str:
        value = getattr(now, _DATE_FIELDS[code[0][0]])
        return str(value % 100 if code[0] == "yy" else value).zfill(len(code[0]))

    return re.sub("%date:([^%]*)%", lambda date: re.sub("yyyy|yy|MM?|dd?|hh?|mm?|ss?", field, date[1]), prefix)


def _plan_files(text: str) -> list[tuple[str, Path]]:
    """Each line's file and its name with `[input]` or `[output]`. A line without either means the newer file."""
    files = []
    for line in filter(None, map(str.strip, text.splitlines())):
        kinds = [kind for kind in _FOLDERS if line.endswith(f" [{kind}]")]
        name = line.rpartition(" ")[0] if kinds else line
        name += SUFFIX * (not name.endswith(".json"))
        found = [(f"{name} [{kind}]", path) for kind in kinds or _FOLDERS if (path := _inside(kind, name)).is_file()]
        if not found:
            raise ImCompleteError(f"There is no {name} in ComfyUI's {' or '.join(kinds or _FOLDERS)} folder.")
        files.append(max(found, key=lambda each: each[1].stat().st_mtime))
    if not files:
        raise ImCompleteError("Choose or upload a plan, or type the name that Save Plan shows.")
    return files


def saved_plans() -> list[str]:
    """The newest plans in ComfyUI's folders, by the names that Load Plan takes."""
    found = [
        (path.stat().st_mtime, f"{path.relative_to(folder).as_posix()} [{kind}]")
        for kind in _FOLDERS
        for folder in [Path(folder_paths.get_directory_by_type(kind))]
        for path in folder.rglob("*.plan*.json")  # An upload under a name in use becomes "name.plan (1).json".
        if path.is_file()
    ]
    return [name for _, name in sorted(found, reverse=True)[:_MOST_LISTED]]


async def list_plans(request: web.Request) -> web.Response:
    return web.json_response(await asyncio.to_thread(saved_plans))


class SavePlan(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        tooltip = "Folders and the start of the name. `%date:yyyy-MM-dd%`, `%width%` and `%height%` are filled in."
        return sockets.schema(
            "SavePlan",
            "Save Plan",
            "export",
            "Writes each plan to ComfyUI's output folder under a new number, and shows its name.",
            inputs=[
                sockets.plan_input(),
                io.String.Input("filename_prefix", default="ImComplete/plan", tooltip=tooltip),
            ],
            outputs=[io.String.Output("files", tooltip="The names to give Load Plan, one a line.")],
            is_output_node=True,
        )

    @classmethod
    def fingerprint_inputs(cls, filename_prefix: str | None, **_: object) -> int:
        """Changes when a file was deleted, so that the next run writes it again. A wired prefix is None here."""
        if not all(path.exists() for path in _saved[filename_prefix]):
            _saved[filename_prefix] = []
            _losses[filename_prefix] += 1
        return _losses[filename_prefix]

    @classmethod
    def execute(cls, plan: tuple[Plan, ...], filename_prefix: str) -> io.NodeOutput:
        prefix, output = _dated(filename_prefix), folder_paths.get_output_directory()
        _inside("output", prefix)
        _, stem, first, subfolder, _ = folder_paths.get_save_image_path(prefix, output, *plan[0].size[::-1])
        names = [Path(subfolder, f"{stem}_{first + index:05}_{SUFFIX}").as_posix() for index in range(len(plan))]
        paths = [_inside("output", name) for name in names]
        for own, path in zip(plan, paths, strict=True):
            save_plan(own, path)
        _saved[filename_prefix] = _saved[None] = paths
        return io.NodeOutput("\n".join(f"{name} [output]" for name in names), ui=shown("\n".join(names)))


class LoadPlan(Node):
    @classmethod
    def define_schema(cls) -> io.Schema:
        tooltip = (
            f"{SUFFIX} files in ComfyUI's input or output folder, one a line. "
            "Of two with one name the newer is read, unless the name ends in ` [input]` or ` [output]`."
        )
        return sockets.schema(
            "LoadPlan",
            "Load Plan",
            "export",
            "Reads a saved plan, to paint it on the picture that it was made from.",
            inputs=[
                io.String.Input("file", default=f"ImComplete/plan_00001_{SUFFIX}", multiline=True, tooltip=tooltip)
            ],
            outputs=[sockets.plan_output()],
        )

    @classmethod
    def fingerprint_inputs(cls, file: str | None) -> list[str]:
        return [hashlib.sha256(path.read_bytes()).hexdigest() for _, path in _plan_files(file)] if file else []

    @classmethod
    def execute(cls, file: str) -> io.NodeOutput:
        plans = [(name, load_plan(path)) for name, path in _plan_files(file)]
        said = [[f"Read {name}.", *describe_plan(plan).lines] for name, plan in plans]
        return io.NodeOutput(tuple(plan for _, plan in plans), ui=shown(report(said)))


NODES = [SavePlan, LoadPlan]

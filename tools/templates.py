"""Makes the templates in `workflows/` from the API-format files in `workflows/api/`, and fills in new inputs in both.

A template's note is kept until `--notes` has a new one. Where the note links a model by its file name, as
`[name.safetensors](url)`, ComfyUI offers that download when the file is missing.
"""

import argparse
import json
import re
import tempfile
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
from host import ROOT, serving
from PIL import Image, ImageOps

WORKFLOWS = ROOT / "workflows"
NAMES = sorted(path.stem for path in (WORKFLOWS / "api").glob("*.json"))
CHECKPOINT = "sd-v1-5-inpainting.safetensors"  # The tests have a stand-in for this one.
THUMBNAIL = 400
_WIDGETS = {"INT": 0, "FLOAT": 0, "STRING": "", "BOOLEAN": False, "COMBO": "", "COLOR": "#000000", "PAINTER": ""}
_COMPARE_VIEW = {"__value__": ["", ""]}
_FOLDERS = {"ckpt_name": "checkpoints", "unet_name": "diffusion_models", "clip_name": "text_encoders"}
_FOLDERS |= {"vae_name": "vae", "lora_name": "loras", "control_net_name": "controlnet", "name": "model_patches"}
_GAP, _TITLE, _NOTE_WIDTH = 20, 30, 300
_VIEW_CORNER, _VIEW_SIZE = (70, 100), (1280, 620)  # What the menus leave of a window of 1366 by 768.
_LEAST_SCALE = 0.6  # ComfyUI draws no text below 8/14.


def read_graph(name):
    return json.loads((WORKFLOWS / "api" / f"{name}.json").read_bytes())


def read_note(name):
    nodes = json.loads((WORKFLOWS / f"{name}.json").read_bytes())["nodes"]
    return next(node["widgets_values"][0] for node in nodes if node["type"] == "MarkdownNote")


def _inputs(info):
    """Each input of a node class by name: its options, its type, and whether it is a widget."""
    found = {}
    for group in ("required", "optional"):
        for name in info["input_order"].get(group, []):
            kind, options = (*info["input"][group][name], {})[:2]
            kind, options = ("COMBO", {"options": kind, **options}) if isinstance(kind, list) else (kind, options)
            widget = options.get("widgetType", kind) in _WIDGETS and not options.get("forceInput")
            found[name] = {**options, "type": kind, "widget": widget, "optional": group == "optional"}
    return found


def _default(spec):
    return spec.get("default", (spec.get("options") or [_WIDGETS.get(spec["type"], "")])[0])


def _links(node):
    return {name: value for name, value in node["inputs"].items() if isinstance(value, list)}


def refreshed(graph, classes, reset=()):
    """The graph with a value for every widget. Those of our nodes that are named in `reset` get their defaults."""
    fresh = {}
    for key, node in graph.items():
        info, given = classes[node["class_type"]], node["inputs"]
        specs = _inputs(info)
        assert given.keys() <= specs.keys(), f"{node['class_type']} has no input {given.keys() - specs.keys()}"
        if node["class_type"].startswith("ImComplete"):
            given = {name: value for name, value in given.items() if name not in reset}
        inputs = {name: given.get(name, _default(spec)) for name, spec in specs.items() if spec["widget"]}
        inputs |= {name: _COMPARE_VIEW for name, spec in specs.items() if spec["type"] == "IMAGECOMPARE"}
        meta = node.get("_meta", {"title": info["display_name"]})
        fresh[key] = {"inputs": inputs | _links(node), "class_type": node["class_type"], "_meta": meta}
    return fresh


def _size(kind, info, specs):
    """Room for a node's sockets and widgets, and for the picture and the report that it shows after a run."""
    ours = kind.startswith("ImComplete")
    shown = [spec for spec in specs.values() if spec["widget"] and not (ours and spec.get("advanced"))]
    height = 20 * max(sum(not spec["widget"] for spec in specs.values()), len(info["output"])) + 14
    height += sum(70 if spec.get("multiline") else 24 * len(_stored("", None, spec)) for spec in shown)
    if kind in ("SaveImage", "ImageCompare", "Painter"):
        return [400, height + 300]
    previews = info["output_node"] and {"IMAGE", "MASK"} & {spec["type"] for spec in specs.values()}
    if kind.startswith("LoadImage") or previews or any(name.startswith("preview") for name in info["output_name"]):
        height += 260
    return [660 if "previews" in info["output_name"] else 330, height + 100 * ours]


def _stored(name, value, spec):
    """What a widget adds to `widgets_values`."""
    if spec.get("control_after_generate", spec["type"] == "INT" and name in ("seed", "noise_seed")):
        return [value, "fixed"]
    return [value, "image"] if spec.get("image_upload") and spec["type"] == "COMBO" else [value]


def _node(key, node, info, downloads):
    kind, specs, links = node["class_type"], _inputs(info), _links(node)
    inputs = [
        {"name": name, "type": spec["type"], "link": None}
        | ({"shape": 7} if spec["optional"] else {})
        | ({"widget": {"name": name}} if spec["widget"] else {})
        for name, spec in sorted(specs.items(), key=lambda item: item[1]["widget"])
        if name in links or not (spec["widget"] or spec["type"] == "IMAGECOMPARE")
    ]
    values = {name: node["inputs"][name] for name, spec in specs.items() if spec["widget"]}
    values |= {name: _default(specs[name]) for name in values.keys() & links.keys()}
    models = [
        {"name": value, "url": downloads[value], "directory": _FOLDERS[name.rstrip("1234")]}
        for name, value in values.items()
        if value in downloads and name.rstrip("1234") in _FOLDERS
    ]
    title = node["_meta"]["title"]
    return {
        "id": int(key),
        "type": kind,
        **({"title": title} if title != info["display_name"] else {}),
        "size": _size(kind, info, specs),
        "flags": {},
        "mode": 0,
        "inputs": inputs,
        "outputs": [
            {"name": name, "type": own, "links": []}
            for name, own in zip(info["output_name"], info["output"], strict=True)
        ],
        "properties": {"Node name for S&R": kind}
        | ({"imcomplete_slider": True} if kind == "ImageCompare" else {})
        | ({"models": models} if models else {}),
        "widgets_values": [each for name, value in values.items() for each in _stored(name, value, specs[name])],
    }


def _group(title, nodes, left, tallest):
    """Stack the nodes in columns from `left` on, and return the group around them."""
    x, y, width, bottom = left + _GAP // 2, 2 * _TITLE + _GAP, 0, 0
    for node in nodes:
        if width and y + node["size"][1] > tallest:
            x, y, width = x + width + 2 * _GAP, 2 * _TITLE + _GAP, 0
        node["pos"] = [x, y]
        y += node["size"][1] + _TITLE + _GAP
        width, bottom = max(width, node["size"][0]), max(bottom, y - _TITLE)
    return {"title": title, "bounding": [left, 0, x + width + _GAP // 2 - left, bottom], "color": "#3f789e"}


def _arrange(parts, tallest):
    """Place the groups side by side. Returns them, and the zoom at which they fit in the window."""
    groups, left = [], _NOTE_WIDTH + _GAP
    for title, nodes in parts:
        groups.append({"id": len(groups) + 1} | _group(title, nodes, left, tallest))
        left += groups[-1]["bounding"][2] + _GAP
    return groups, min(_VIEW_SIZE[0] / left, _VIEW_SIZE[1] / max(group["bounding"][3] for group in groups))


def template(graph, note, classes):
    """ComfyUI's own format: the note, then the loaders, the work and the results, from left to right."""
    downloads = dict(re.findall(r"\[([^\]]+)\]\((https://[^)]+)\)", note))
    sources = {key: [source for source, _ in _links(node).values()] for key, node in graph.items()}
    order = list(TopologicalSorter(sources).static_order())
    nodes = {key: _node(key, graph[key], classes[graph[key]["class_type"]], downloads) for key in order}
    links = []
    for key, node in nodes.items():
        for slot, socket in enumerate(node["inputs"]):
            if link := _links(graph[key]).get(socket["name"]):
                output = nodes[link[0]]["outputs"][link[1]]
                links.append([len(links) + 1, int(link[0]), link[1], int(key), slot, output["type"]])
                socket["link"] = len(links)
                output["links"].append(len(links))

    loaders = sorted((key for key in order if not sources[key]), key=lambda key: nodes[key]["type"] != "LoadImage")
    results = [key for key in order if nodes[key]["type"] in ("ImageCompare", "SaveImage")]
    work = [key for key in order if key not in loaders + results]
    titles = ("Load", note.splitlines()[0].strip("# "), "Result")
    parts = [
        (title, [nodes[key] for key in keys]) for title, keys in zip(titles, (loaders, work, results), strict=True)
    ]
    tallest = max(range(1000, 400, -50), key=lambda tallest: _arrange(parts, tallest)[1])
    groups, scale = _arrange(parts, tallest)
    words = re.sub(r"\(https://[^)]+\)", "", note)
    height = 40 + 19 * sum(len(line) // 34 + 1 for line in words.splitlines())
    help_ = {"id": max(map(int, graph)) + 1, "type": "MarkdownNote", "title": "How to use", "pos": [0, _TITLE]}
    help_ |= {"size": [_NOTE_WIDTH, height], "flags": {}, "mode": 0, "widgets_values": [note]}
    help_ |= {"properties": {"imcomplete_large": True}}

    scale = round(max(_LEAST_SCALE, min(1, scale)), 2)
    view = {"scale": scale, "offset": [round(side / scale) for side in _VIEW_CORNER]}
    return {
        "last_node_id": help_["id"],
        "last_link_id": len(links),
        "nodes": [node | {"order": index} for index, node in enumerate([help_, *nodes.values()])],
        "links": links,
        "groups": groups,
        "config": {},
        "extra": {"ds": view, "imcomplete_view": view},  # ComfyUI ignores a template's `ds`: see web/templates.js.
        "version": 0.4,
    }


def thumbnail(before, after):
    """Before above after, both cut to where they differ."""
    before, after = before.convert("RGB"), after.convert("RGB")
    centre = (0.5, 0.5)
    if before.size == after.size:
        rows = np.nonzero((np.abs(np.asarray(before, int) - np.asarray(after)) > 24).any(2))[0]
        spare = max(before.height - before.width / 2, 1)
        centre = (0.5, float(np.clip((np.median(rows) - before.width / 4) / spare, 0, 1)))
    sheet = Image.new("RGB", (THUMBNAIL, THUMBNAIL))
    for row, picture in enumerate((before, after)):
        sheet.paste(ImageOps.fit(picture, (THUMBNAIL, THUMBNAIL // 2 - 1), centering=centre), (0, row * 201))
    return sheet


def key_of(graph, kind):
    return next(key for key, node in graph.items() if node["class_type"] == kind)


def _write_thumbnail(name, after):
    graph = read_graph(name)
    before = Image.open(ROOT / "imcomplete_core/samples" / graph[key_of(graph, "LoadImage")]["inputs"]["image"])
    thumbnail(before, after).save(WORKFLOWS / f"{name}.jpg", quality=85)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help="all of them if none is named")
    parser.add_argument("--notes", type=Path, help="a folder of new notes, each NAME.md, which begins '## Title'")
    parser.add_argument("--reset", nargs="+", default=(), metavar="INPUT", help="take these inputs' new defaults")
    parser.add_argument("--run", type=Path, metavar="FOLDER", help="also run each, save its picture, make a thumbnail")
    parser.add_argument("--thumbnail", type=Path, metavar="PICTURE", help="only make the thumbnail, from this result")
    args = parser.parse_args()
    if args.thumbnail:
        for name in args.names:
            _write_thumbnail(name, Image.open(args.thumbnail))
        return
    with tempfile.TemporaryDirectory() as base, serving(Path(base)) as server:
        classes = server.request("/object_info")
        for name in args.names:
            new = args.notes and args.notes / f"{name}.md"
            note = new.read_text(encoding="utf-8").strip() if new and new.exists() else read_note(name)
            graph = refreshed(read_graph(name), classes, args.reset)
            for folder, content in ((WORKFLOWS / "api", graph), (WORKFLOWS, template(graph, note, classes))):
                text = json.dumps(content, indent=1, ensure_ascii=False)
                (folder / f"{name}.json").write_text(text + "\n", encoding="utf-8")
            if args.run:
                outputs = server.run(graph)
                print(name, *(line for output in outputs.values() for line in output.get("text", [])), sep="\n  ")
                after = Image.fromarray(server.pictures(outputs[key_of(graph, "SaveImage")])[0])
                after.save(args.run / f"{name}.png")
                _write_thumbnail(name, after)


if __name__ == "__main__":
    main()

"""Every example workflow on a real ComfyUI, through its API and comfy-cli."""

import asyncio
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from host import COMFY_CLI
from PIL import Image
from templates import CHECKPOINT, NAMES, WORKFLOWS, key_of, read_graph, refreshed

from imcomplete_core.samples import read_sample

QUICK = {"steps": 1, "size": 64}


def graph_of(name, **changes):
    """An API-format workflow, with `changes` made on every node that has such an input."""
    graph = read_graph(name)
    for node in graph.values():
        if "steps" in node["inputs"] or node["class_type"].startswith("ImComplete"):
            node["inputs"] |= {key: value for key, value in changes.items() if key in node["inputs"]}
    return graph


def model_files(graph):
    values = (value for node in graph.values() for value in node["inputs"].values())
    return {value for value in values if str(value).endswith(".safetensors")}


def listen(server, graph, on_event=lambda event: None):
    """Queue a graph, and collect what the server tells its client until the job ends."""
    import aiohttp

    async def collect():
        events = []
        async with aiohttp.ClientSession() as session, session.ws_connect(f"{server.url}/ws?clientId=test") as socket:
            server.request("/prompt", {"prompt": graph, "client_id": "test"})
            async for message in socket:
                events.append({"type": "preview"} if isinstance(message.data, bytes) else message.json())
                on_event(events[-1])
                if events[-1]["type"] in ("execution_success", "execution_error", "execution_interrupted"):
                    return events

    return asyncio.run(collect())


RUNNABLE = [name for name in NAMES if model_files(read_graph(name)) <= {CHECKPOINT}]


@pytest.mark.parametrize("name", RUNNABLE)
def test_each_workflow_saves_a_changed_picture(server, name):
    graph = graph_of(name, **QUICK, check=False, retries=0, index=0)
    saved = server.pictures(server.run(graph)[key_of(graph, "SaveImage")])
    photo = graph[key_of(graph, "LoadImage")]["inputs"]["image"]
    sample = np.asarray(Image.open(server.base / "input" / photo).convert("RGB"))
    assert len(saved) == max(node["inputs"].get("variations", 1) for node in graph.values())
    if saved[0].shape == sample.shape:
        changed = (np.abs(saved[0].astype(int) - sample) > 24).any(2).mean()
        assert changed > 0.003 and (changed < 0.5 or name == "use-your-own-sampler")


@pytest.mark.parametrize("name", NAMES)
def test_each_template_is_up_to_date_and_offers_its_models(server, name):
    graph, template = read_graph(name), json.loads((WORKFLOWS / f"{name}.json").read_bytes())
    classes = {kind: server.request(f"/object_info/{kind}")[kind] for kind in {n["class_type"] for n in graph.values()}}
    assert refreshed(graph, classes) == graph, "Run `python tools/templates.py`."
    offered = {model["name"] for node in template["nodes"] for model in node["properties"].get("models", [])}
    assert offered == model_files(graph)
    assert Image.open(WORKFLOWS / f"{name}.jpg").size == (400, 400)


def test_the_templates_show_every_whole_job(server):
    jobs = {kind for kind, info in server.request("/object_info").items() if info["category"] == "ImComplete"}
    used = {node["class_type"] for name in NAMES for node in read_graph(name).values()}
    assert jobs and jobs <= used


def test_a_lora_changes_the_prop_and_the_cut_out_has_its_alpha(server):
    graph = graph_of("place-a-prop", **QUICK, check=False)
    plain = server.pictures(server.run(graph)["11"])[0]
    lora = {"model": ["9", 0], "clip": ["9", 1], "lora_name": "style.safetensors"}
    graph["13"] = {"class_type": "LoraLoader", "inputs": {**lora, "strength_model": 1, "strength_clip": 1}}
    graph["10"]["inputs"] |= {"model": ["13", 0], "clip": ["13", 1]}
    outputs = server.run(graph)
    (picture,), (cut_out,) = server.pictures(outputs["11"]), server.pictures(outputs["17"])
    assert not np.array_equal(picture, plain) and np.array_equal(cut_out[..., :3], picture)
    assert 0 < (cut_out[..., 3] > 127).sum() < read_sample("lake")[1].sum()


def test_a_new_paint_seed_reruns_only_the_painter_with_progress_and_previews(server):
    graph = graph_of("complete-stage-by-stage", steps=2, size=64, check=False)
    server.run(graph)
    graph["10"]["inputs"]["seed"] = 7
    events = listen(server, graph)
    assert {event["data"]["node"] for event in events if event["type"] == "executing"} == {"10", "11", "12"}
    assert {"progress", "preview", "execution_success"} <= {event["type"] for event in events}


def test_cancel_stops_the_sampling(server):
    def cancel(event):
        if event["type"] == "preview":
            server.request("/interrupt", {})

    events = listen(server, graph_of("complete", steps=500, size=128), cancel)
    assert events[-1]["type"] == "execution_interrupted"
    assert sum(event["type"] == "preview" for event in events) <= 3


def test_models_load_once_and_free_memory_releases_them(server):
    def loads():
        return server.log.count("Loading weights:   0%")

    def remove(seed):
        server.run(graph_of("remove", seed=seed, check=False, select="mask"))
        return loads()

    kept = remove(1)  # Each hub model logs one line as it loads.
    assert remove(2) == kept
    server.request("/free", {"free_memory": True})
    assert remove(3) > kept and "memory leak" not in server.log


def test_comfy_run(server):
    command = [Path(sys.executable).with_name("comfy"), "--skip-prompt", "run", "--wait", "--no-notify"]
    command += ["--workflow", WORKFLOWS / "api/remove.json", "--where", "local"]
    command += ["--host", "127.0.0.1", "--port", str(server.port), "--timeout", "600"]
    before = set(server.request("/history"))
    subprocess.run(command, check=True, env=os.environ | COMFY_CLI | {"HOME": str(server.base)})
    (entry,) = (entry for job, entry in server.request("/history").items() if job not in before)
    assert server.pictures(entry["outputs"]["3"])[0].shape == (512, 768, 3)


def test_nothing_is_painted_until_a_plan_is_picked(server):
    graph = graph_of("fill-a-gap")
    outputs = server.run(graph)
    assert len(outputs[key_of(graph, "ImCompletePlanAlternatives")]["images"]) == 3
    assert "Set index" in outputs[key_of(graph, "ImCompletePickPlan")]["text"][0]
    assert not {key_of(graph, "ImCompletePaintDiffusion"), key_of(graph, "SaveImage")} & outputs.keys()


def test_a_rerun_saves_a_plan_again_only_if_its_file_is_gone(server):
    graph = graph_of("complete-without-a-checkpoint", check=False)
    graph["9"] = {"class_type": "ImCompleteSavePlan", "inputs": {"plan": ["2", 3], "filename_prefix": "rerun/plan"}}

    def saved():
        server.run(graph)
        return list((server.base / "output/rerun").iterdir())

    (first,) = saved()
    assert saved() == [first]
    first.unlink()
    assert saved() == saved() == [first]


def test_the_manual_lists_every_template_and_node(server):
    manual = (WORKFLOWS.parent / "docs/nodes.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `([a-z0-9-]+)` \|.*\|.*\|", manual, re.MULTILINE)) == set(NAMES)
    ours = {kind for kind in server.request("/object_info") if kind.startswith("ImComplete")}
    assert set(re.findall(r"web/docs/(\w+)\.md", manual)) == ours

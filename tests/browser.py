"""ComfyUI's own front end in Chromium, which may reach only the test server."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"


@contextmanager
def browsing(server, size=(1366, 768)):
    server.request("/api/settings", {"Comfy.TutorialCompleted": True, "Comfy.Minimap.Visible": False})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET.split())
        page = browser.new_page(viewport={"width": size[0], "height": size[1]})
        page.set_default_timeout(180_000)
        page.route(lambda url: not url.startswith(server.url), lambda route: route.abort())
        page.goto(server.url)
        page.wait_for_function(
            "() => Boolean(window.app?.graph && window.LiteGraph?.registered_node_types?.ImCompleteComplete)"
        )
        page.get_by_test_id("queue-button").wait_for()
        yield page
        browser.close()


def open_template(page, name):
    page.get_by_role("button", name="Templates").first.click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("ImComplete", exact=True).first.click()
    dialog.get_by_text(name, exact=True).first.click()
    dialog.wait_for(state="hidden")
    opened = "name => app.extensionManager.workflow.activeWorkflow?.filename == name && !app.configuringGraph"
    page.wait_for_function(opened, arg=name)


def load_template(page, name):
    """What the Templates dialog does once a template is clicked."""
    load = """async name => {
      const stored = await (await fetch(`/api/workflow_templates/ImComplete/${name}.json`)).json();
      await app.loadGraphData(stored, true, true, name, { openSource: "template" });
    }"""
    page.evaluate(load, name)


def run(page, server):
    """Press Run, and return the job's history entry once it has ended."""
    with page.expect_response(lambda reply: reply.url.endswith("/prompt") and reply.request.method == "POST") as posted:
        page.get_by_test_id("queue-button").click()
    queued = posted.value.json()
    assert not queued.get("error") and not queued["node_errors"], queued
    return server.wait(queued["prompt_id"])

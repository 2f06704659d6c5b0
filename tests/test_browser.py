"""The templates and the pack's scripts in ComfyUI's own page."""

import pytest
from browser import CHROMIUM, browsing, load_template, open_template, run
from playwright.sync_api import expect
from templates import NAMES, read_graph

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
expect.set_options(timeout=60_000)

TEMPLATE = "complete-without-a-checkpoint"
NODE = "app.graph.nodes.find(node => node.type == 'ImCompleteComplete')"


@pytest.fixture(scope="module")
def page(server):
    with browsing(server) as opened:
        yield opened


def reports(page, text):
    return page.locator(".imcomplete-report", has_text=text).locator("visible=true")


def test_reports_and_the_slider_outlast_an_undo_and_a_tab_switch_and_give_way_to_an_error(page, server):
    def shows_the_result():
        expect(reports(page, "Drafted a boat")).to_have_count(1)
        page.wait_for_function(
            "() => [...document.querySelectorAll('.imcomplete-compare img')].filter(i => i.naturalWidth).length == 2"
        )

    def switch_tabs():
        page.locator(".workflow-tabs").get_by_text("Unsaved Workflow").first.click()
        expect(reports(page, "")).to_have_count(0)
        page.locator(".workflow-tabs").get_by_text(TEMPLATE).first.click()

    open_template(page, TEMPLATE)
    assert run(page, server)["status"]["status_str"] == "success"
    shows_the_result()
    page.evaluate(f"{NODE}.title = 'Mine'; app.extensionManager.workflow.activeWorkflow.changeTracker.checkState()")
    page.keyboard.press("Control+z")
    page.wait_for_function(f"() => {NODE} && {NODE}.title != 'Mine'")
    shows_the_result()
    switch_tabs()
    shows_the_result()

    page.get_by_placeholder("object: empty for the best guess").fill("<b>boat</b>; dog; cat")
    assert run(page, server)["status"]["status_str"] == "error"
    for _ in range(2):
        expect(reports(page, "3 objects are named")).to_have_count(1)
        expect(reports(page, "Did not run")).to_have_count(1)
        expect(reports(page, "a boat")).to_have_count(0)
        switch_tabs()


def test_load_plan_uploads_and_lists_plans(page, server, tmp_path):
    def press(name):
        page.evaluate("name => app.graph.nodes[0].widgets.find(widget => widget.name == name).callback()", name)

    def holds(text):
        page.wait_for_function("text => app.graph.nodes[0].widgets[0].value == text", arg=text)

    page.evaluate("app.graph.clear(); void app.graph.add(LiteGraph.createNode('ImCompleteLoadPlan'))")
    for content, stored in (("first", "é.plan.json"), ("second", "é.plan (1).json")):
        (tmp_path / "é.plan.json").write_text(content)
        with page.expect_file_chooser() as chooser:
            press("upload plans")
        chooser.value.set_files(tmp_path / "é.plan.json")
        holds(f"ImComplete/{stored} [input]")
        assert (server.base / "input/ImComplete" / stored).read_text() == content
    press("choose a saved plan")
    page.get_by_role("menuitem", name="é.plan.json").click()
    holds("ImComplete/é.plan.json [input]")
    assert page.evaluate("app.graph.serialize().nodes[0].widgets_values") == ["ImComplete/é.plan.json [input]"]


def test_the_templates_open_legibly_and_match_their_api_files(page):
    for name in NAMES:
        load_template(page, name)
        assert page.evaluate("async () => (await app.graphToPrompt()).output") == read_graph(name), name
        assert page.evaluate("app.graph.groups.length && app.graph.nodes.some(n => n.type == 'MarkdownNote')")
        assert page.evaluate("app.canvas.ds.scale") >= 8 / 14, f"ComfyUI would draw no text in {name}"

// Opens the pack's templates at a zoom at which text is drawn. ComfyUI would fit each into three quarters of the window.
import { app } from "../../scripts/app.js";

app.registerExtension({
  name: "ImComplete.templates",
  loadedGraphNode(node) {
    // A note's own 10 pixels cannot be read at that zoom.
    const element = node.properties.imcomplete_large && node.widgets?.[0]?.element;
    if (element) element.style.setProperty("--comfy-textarea-font-size", "14px");
  },
  afterConfigureGraph() {
    const view = app.graph.extra?.imcomplete_view;
    if (!view) return;
    delete app.graph.extra.imcomplete_view; // Once only: an undo configures the graph again.
    if (app.canvas.ds.scale >= view.scale) return;
    app.canvas.ds.scale = view.scale;
    app.canvas.ds.offset = [...view.offset];
    app.canvas.setDirty(true, true);
  },
});

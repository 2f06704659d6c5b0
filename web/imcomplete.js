// Shows on each ImComplete node the text that it reported: guesses, probabilities and checks.
// Also tucks advanced options away on the classic canvas; a node's menu has Show Advanced.
import { app } from "../../scripts/app.js";

const LINE_HEIGHT = 16;
const CHARACTER_WIDTH = 6.5;
const MOST_LINES = 10;

function show(node, text) {
  if (!node.imcompleteReport && text) {
    const element = document.createElement("div");
    element.className = "imcomplete-report";
    element.style.cssText = `font: 12px/${LINE_HEIGHT}px sans-serif; color: var(--input-text); white-space: pre-wrap;
      overflow-y: auto; user-select: text`;
    const height = () => {
      const columns = (node.size[0] - 24) / CHARACTER_WIDTH;
      const lines = element.textContent.split("\n").reduce((sum, line) => sum + Math.ceil(line.length / columns), 0);
      return Math.min(lines, MOST_LINES) * LINE_HEIGHT + 24;
    };
    const options = { serialize: false, hideOnZoom: false, getMinHeight: height, getMaxHeight: height };
    node.addDOMWidget("imcomplete_report", "imcomplete_report", element, options).serialize = false;
    node.imcompleteReport = element;
  }
  if (node.imcompleteReport) {
    node.imcompleteReport.textContent = text;
    node.setSize([node.size[0], Math.max(node.size[1], node.computeSize()[1])]);
  }
}

function tuckAway(node) {
  const advanced = node.widgets?.filter((widget) => widget.options?.advanced) ?? [];
  if (!advanced.length) return;
  for (const widget of advanced) widget.advanced = true;
  node.getLayoutWidgets = function () {
    return this.widgets.filter((widget) => !widget.hidden && (!widget.advanced || this.showAdvanced));
  };
  const fit = () => node.setSize([node.size[0], node.computeSize()[1]]);
  const toggleAdvanced = node.toggleAdvanced;
  node.toggleAdvanced = function () {
    toggleAdvanced.call(this);
    fit();
  };
  fit();
}

app.registerExtension({
  name: "ImComplete",
  nodeCreated(node) {
    if (!node.comfyClass?.startsWith("ImComplete")) return;
    tuckAway(node);
    const onExecuted = node.onExecuted;
    node.onExecuted = function (output) {
      onExecuted?.call(this, output);
      show(this, (output?.text ?? []).join("\n"));
    };
  },
});

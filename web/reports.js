// Shows on each ImComplete node what it reported, or why it failed.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { addDisplay, displayOf, drawing, everyNode } from "./outputs.js";

const NAME = "imcomplete_report";
const LINE_HEIGHT = 16;
const CHARACTER_WIDTH = 6.2;
const MOST_LINES = 10;

const isOurs = (node) => node.comfyClass?.startsWith("ImComplete");

function addReport(node) {
  const element = document.createElement("div");
  element.style.cssText = `font: 12px/${LINE_HEIGHT}px sans-serif; white-space: pre-wrap; overflow-y: auto;
    user-select: text`;
  const height = () => {
    const columns = (node.size[0] - 24) / CHARACTER_WIDTH;
    const lines = element.textContent.split("\n").reduce((sum, line) => sum + Math.ceil(line.length / columns), 0);
    return Math.min(lines, MOST_LINES) * LINE_HEIGHT + 24;
  };
  addDisplay(node, NAME, element, { getMinHeight: height, getMaxHeight: height });
  return element;
}

function show(node, output) {
  const text = (output?.text ?? []).join("\n");
  const element = displayOf(node, NAME) ?? (text && addReport(node));
  if (!element) return;
  element.textContent = text;
  element.style.color = output?.failed ? "var(--error-text, #f66)" : "var(--input-text)";
  node.setSize([node.size[0], Math.max(node.size[1], node.computeSize()[1])]);
}

function* downstream(node, seen = new Set()) {
  for (const next of (node.outputs ?? []).flatMap((_, slot) => node.getOutputNodes(slot) ?? [])) {
    if (seen.has(next)) continue;
    seen.add(next);
    yield next;
    yield* downstream(next, seen);
  }
}

// The node that stopped says why, and our nodes after it drop what they said of an earlier run.
function stopped(detail, text) {
  const nodes = [...everyNode()];
  const at = nodes.find(({ id, node }) => id === `${detail.node_id}` && node.comfyClass === detail.node_type)?.node;
  const after = new Set(at ? downstream(at) : []);
  for (const { node, key } of nodes.filter(({ node }) => isOurs(node) && (node === at || after.has(node)))) {
    app.nodeOutputs[key] = node === at ? { text: [text], failed: true } : { text: ["Did not run."] };
    node.imgs = undefined;
    show(node, app.nodeOutputs[key]);
  }
}

app.registerExtension({
  name: "ImComplete.reports",
  ...drawing(isOurs, show),
  setup() {
    api.addEventListener("execution_error", ({ detail }) => stopped(detail, detail.exception_message.trim()));
    api.addEventListener("execution_interrupted", ({ detail }) => stopped(detail, "Cancelled."));
  },
});

// Draws what a node last put out, and again whenever ComfyUI rebuilds the graph: on a tab switch, an undo or a redo.
import { app } from "../../scripts/app.js";

// Each node, also in subgraphs, with its key in app.nodeOutputs and its id in the server's messages.
export function* everyNode(graph = app.rootGraph ?? app.graph, path = []) {
  for (const node of graph.nodes) {
    yield { node, key: path.length ? `${graph.id}:${node.id}` : `${node.id}`, id: [...path, node.id].join(":") };
    if (node.subgraph) yield* everyNode(node.subgraph, [...path, node.id]);
  }
}

// The hooks of an extension that calls draw(node, output) for the nodes that `isOurs` accepts.
export function drawing(isOurs, draw) {
  const redraw = () => {
    for (const { node, key } of everyNode()) if (isOurs(node)) draw(node, app.nodeOutputs[key]);
  };
  return {
    afterConfigureGraph: redraw,
    onNodeOutputsUpdated: redraw,
    nodeCreated(node) {
      const onExecuted = node.onExecuted;
      node.onExecuted = function (output) {
        onExecuted?.call(this, output);
        if (isOurs(this)) draw(this, output);
      };
    },
  };
}

// A widget that only shows `element`, and is neither saved nor sent.
export function addDisplay(node, name, element, options) {
  element.className = name.replace("_", "-");
  node.addDOMWidget(name, name, element, { serialize: false, hideOnZoom: false, ...options }).serialize = false;
}

export const displayOf = (node, name) => node.widgets?.find((widget) => widget.name === name)?.element;

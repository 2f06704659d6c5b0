// Tucks advanced options away on the classic canvas; a node's menu has Show Advanced.
import { app } from "../../scripts/app.js";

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
  name: "ImComplete.advanced",
  nodeCreated(node) {
    if (node.comfyClass?.startsWith("ImComplete")) tuckAway(node);
  },
});

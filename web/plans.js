// Load Plan's buttons: choose among the saved plans, or upload some.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";

async function choose(file, event) {
  const names = await (await api.fetchApi("/imcomplete/plans")).json();
  const title = names.length ? "Newest first" : "No saved plans";
  new LiteGraph.ContextMenu(names, { event, title, callback: (name) => void (file.value = name) });
}

async function upload(chosen) {
  const body = new FormData();
  body.append("image", chosen);
  body.append("subfolder", "ImComplete");
  const reply = await api.fetchApi("/upload/image", { method: "POST", body });
  if (!reply.ok) throw new Error(`${chosen.name}: ${reply.status} ${reply.statusText}`);
  const { subfolder, name } = await reply.json();
  return `${subfolder}/${name} [input]`;
}

function pick(file) {
  const input = Object.assign(document.createElement("input"), { type: "file", accept: ".json", multiple: true });
  input.onchange = async () => {
    try {
      file.value = (await Promise.all([...input.files].map(upload))).join("\n");
    } catch (error) {
      app.extensionManager.toast.add({ severity: "error", summary: "The upload failed", detail: error.message });
    }
  };
  input.click();
}

app.registerExtension({
  name: "ImComplete.plans",
  nodeCreated(node) {
    if (node.comfyClass !== "ImCompleteLoadPlan") return;
    const file = node.widgets.find((widget) => widget.name === "file");
    const buttons = { "choose a saved plan": () => choose(file, window.event), "upload plans": () => pick(file) };
    for (const [name, press] of Object.entries(buttons)) {
      node.addWidget("button", name, null, press, { serialize: false }).serialize = false;
    }
  },
});

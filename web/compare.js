// ComfyUI draws Compare Images only with Nodes 2.0. In the pack's templates it gets a slider on the classic canvas too.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { addDisplay, displayOf, drawing } from "./outputs.js";

const NAME = "imcomplete_compare";
const FILL = "position: absolute; inset: 0; width: 100%; height: 100%; object-fit: contain; pointer-events: none";

const isOurs = (node) => node.comfyClass === "ImageCompare" && node.properties.imcomplete_slider;

function addSlider(node) {
  const element = document.createElement("div");
  element.innerHTML = `<img alt="" style="${FILL}"><img alt="" style="${FILL}; clip-path: inset(0 calc(100% - var(--at)) 0 0)">
    <div style="position: absolute; top: 0; bottom: 0; left: var(--at); border-left: 2px solid white"></div>`;
  element.style.cssText = "position: relative; --at: 50%";
  element.title = "Before on the left, after on the right. Click for the next picture of a batch.";
  element.onpointermove = (event) => {
    const { left, width } = element.getBoundingClientRect();
    element.style.setProperty("--at", `${(100 * (event.clientX - left)) / width}%`);
  };
  addDisplay(node, NAME, element, { getMinHeight: () => 200, canvasOnly: true });
  return element;
}

function show(node, output) {
  const element = displayOf(node, NAME) ?? addSlider(node);
  const own = node.widgets.find((widget) => widget.type === "imagecompare");
  if (own) Object.assign(own, { computeSize: () => [0, -4], drawWidget() {} });
  const sides = [output?.b_images ?? [], output?.a_images ?? []];
  const count = Math.max(...sides.map((files) => files.length));
  let index = -1;
  element.onclick = () => {
    index = (index + 1) % count;
    element.querySelectorAll("img").forEach((image, side) => {
      const file = sides[side][Math.floor((index * sides[side].length) / count)];
      image.style.display = file ? "" : "none";
      if (file) image.src = api.apiURL(`/view?${new URLSearchParams(file)}`);
    });
  };
  element.onclick();
  element.lastChild.hidden = !count;
}

app.registerExtension({ name: "ImComplete.compare", ...drawing(isOurs, show) });

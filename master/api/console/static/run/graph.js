// The graph of a run's steps, coloured by how each stands.

import { h, redraw, set, svg } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { iconButton } from "../ui/actions.js";
import { cardHead } from "../ui/parts.js";
import { look, mark } from "../ui/status.js";
import { box, layOut } from "./layout.js";
import { activity } from "./steps.js";

/** @typedef {import("../lib/types.js").Step} Step */

/** The smallest scale at which a graph opens, at which names can still be read, and the limits of zooming. */
const [readable, smallest, largest] = [0.8, 0.05, 1.5];

/** @type {Record<string, string>} */
const edgeLabels = { require: "requires", order: "file order", reacts: "on changes", onfail: "on failure" };

/** @param {string} kind */
function edgeClass(kind) {
  if (kind === "order" || kind.startsWith("onfail")) {
    return kind.replace(/_.*/, "");
  }
  return /^(watch|onchanges|listen)/.test(kind) ? "reacts" : "require";
}

export class Graph {
  #layout;
  #nodes;
  #scale = 1;
  #chosen = 0;
  #highlight = svg("path", { class: "edge chosen" });
  #canvas = h("div", "graph-canvas");
  #extent = h("div", "graph-extent", this.#canvas);
  #view = h("div", { class: "graph-view", role: "group", "aria-label": "Steps" }, this.#extent);

  /**
   * @param {Step[]} steps with their requisites
   * @param {(position: number) => void} open
   */
  constructor(steps, open) {
    this.#layout = layOut(steps);
    const { boxes, strokes, width, height } = this.#layout;
    const byClass = [...Map.groupBy(strokes, (stroke) => edgeClass(stroke.kind))];
    const edges = byClass.map(([name, own]) => svg("path", { class: `edge ${name}`, d: own.map((stroke) => stroke.path).join("") }));
    this.#nodes = boxes.map(({ x, y }, position) => {
      const node = h("button", { type: "button", tabindex: -1, title: steps[position].id, onclick: () => open(position) });
      Object.assign(node.style, { left: `${x}px`, top: `${y - box.height / 2}px`, width: `${box.width}px`, height: `${box.height}px` });
      return node;
    });
    this.#canvas.append(svg("svg", { width, height, "aria-hidden": "true" }, ...edges, this.#highlight), ...this.#nodes);
    this.#view.addEventListener("keydown", (event) => {
      const to = this.#neighbour(event.key);
      if (to !== undefined && !event.altKey && !event.metaKey) {
        event.preventDefault();
        open(to);
        this.#nodes[to].focus({ preventScroll: true });
      }
    });
    this.#dragToPan();
    const legend = byClass.map(([name]) =>
      h("span", "", svg("svg", { width: 20, height: 8 }, svg("path", { class: `edge ${name}`, d: "M0 4h20" })), edgeLabels[name]),
    );
    const tools = [
      iconButton("minus", "Zoom out", () => this.#zoom(this.#scale / 1.3)),
      iconButton("plus", "Zoom in", () => this.#zoom(this.#scale * 1.3)),
      iconButton("fit", "Show the whole graph", () => this.#zoom(this.#fitting())),
    ];
    this.element = h("section", "card graph", cardHead("Steps", h("div", "legend", ...legend), ...tools), this.#view);
    this.#view.style.height = `${height}px`;
  }

  /** Chooses the first scale, once the graph is on the page. */
  arrive() {
    this.#zoom(Math.max(readable, this.#fitting()));
  }

  /** @param {Step[]} steps */
  show(steps) {
    for (const [position, step] of steps.entries()) {
      const node = this.#nodes[position];
      const took = step.ended > step.started && duration(step.ended - step.started);
      redraw(node, [step.status, activity(step), took], () => {
        set(node, { class: `node ${look(step.status).tone}`, "data-status": step.status });
        return [
          mark(step.status),
          h("strong", "", step.id),
          h("small", "", h("span", "", activity(step)), took && h("span", "number", took)),
        ];
      });
    }
  }

  /** @param {number} position */
  choose(position) {
    set(this.#nodes[this.#chosen], { tabindex: -1, "aria-current": false });
    set(this.#nodes[position], { tabindex: 0, "aria-current": "true" });
    this.#chosen = position;
    const own = this.#layout.strokes.filter((stroke) => stroke.steps.includes(position));
    set(this.#highlight, { d: own.map((stroke) => stroke.path).join("") });
    const [node, view] = [this.#nodes[position].getBoundingClientRect(), this.#view.getBoundingClientRect()];
    if (node.left < view.left || node.right > view.right) {
      this.#view.scrollLeft += (node.left + node.right - view.left - view.right) / 2;
    }
    if (node.top < view.top || node.bottom > view.bottom) {
      this.#view.scrollTop += (node.top + node.bottom - view.top - view.bottom) / 2;
    }
  }

  #fitting() {
    return Math.min(1, this.#view.offsetWidth / this.#layout.width, this.#view.offsetHeight / this.#layout.height);
  }

  /** @param {number} scale */
  #zoom(scale) {
    const view = this.#view;
    const factor = Math.max(smallest, Math.min(scale, largest)) / this.#scale;
    const [x, y] = [view.scrollLeft + view.clientWidth / 2, view.scrollTop + view.clientHeight / 2];
    this.#scale *= factor;
    this.#canvas.style.scale = String(this.#scale);
    this.#extent.style.width = `${Math.floor(this.#layout.width * this.#scale)}px`;
    this.#extent.style.height = `${Math.floor(this.#layout.height * this.#scale)}px`;
    view.scrollTo(x * factor - view.clientWidth / 2, y * factor - view.clientHeight / 2);
  }

  /**
   * Returns the nearest step in the direction of an arrow key.
   * @param {string} key
   */
  #neighbour(key) {
    const [dx, dy] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key] ?? [0, 0];
    const from = this.#layout.boxes[this.#chosen];
    const ahead = this.#layout.boxes.filter(({ x, y }) => (dx ? (x - from.x) * dx > 0 : x === from.x && (y - from.y) * dy > 0));
    ahead.sort((a, b) => Math.abs(a.x - from.x) - Math.abs(b.x - from.x) || Math.abs(a.y - from.y) - Math.abs(b.y - from.y));
    return ahead.at(0)?.step;
  }

  #dragToPan() {
    const view = this.#view;
    view.addEventListener("pointerdown", (event) => {
      const onNode = event.target instanceof Element && event.target.closest(".node");
      const onScrollbar = event.target === view && (event.offsetX >= view.clientWidth || event.offsetY >= view.clientHeight);
      if (event.pointerType === "mouse" && event.button === 0 && !onNode && !onScrollbar) {
        view.setPointerCapture(event.pointerId);
      }
    });
    view.addEventListener("pointermove", (event) => {
      if (view.hasPointerCapture(event.pointerId)) {
        view.scrollBy(-event.movementX, -event.movementY);
      }
    });
  }
}

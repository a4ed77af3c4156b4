// The graph of a run's steps, coloured by how each stands.

import { fill, h, redraw, set, svg } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { iconButton } from "../ui/actions.js";
import { leastLength, shortNamesAmong } from "../ui/names.js";
import { cardHead } from "../ui/parts.js";
import { look, mark } from "../ui/status.js";
import { Children, hasChildren } from "./children.js";
import { layOut, linksOf } from "./layout.js";
import { activity } from "./steps.js";
import { columnGap, margin } from "./wrap.js";

/** @typedef {import("../lib/types.js").Step} Step */

/** The limits of zooming. */
const [smallest, largest] = [0.05, 1.5];
/** With more steps than this, each has one line of text. */
const mostInFull = 24;
const [fullHeight, compactHeight] = [52, 28];
/** The limits of a step's width. */
const [narrowest, widest] = [184, 260];
/** The width of a character of a name, and of what a step has beside its name. */
const [characterWidth, nameMargin] = [7.5, 46];

/** @type {Record<string, string>} */
const edgeLabels = { require: "requires", order: "file order", reacts: "on changes", onfail: "on failure" };

/** @param {string} kind */
function edgeClass(kind) {
  if (kind === "order" || kind.startsWith("onfail")) {
    return kind.replace(/_.*/, "");
  }
  return /^(watch|onchanges|listen)/.test(kind) ? "reacts" : "require";
}

/**
 * Returns the width of steps at which whole columns fill the room.
 * @param {number} least
 * @param {number} room
 */
function stepWidth(least, room) {
  const usable = room - 2 * margin + columnGap;
  const across = Math.max(1, Math.floor(usable / (least + columnGap)));
  return Math.max(least, Math.min(widest, Math.floor(usable / across) - columnGap));
}

export class Graph {
  #steps;
  #links;
  #compact;
  #nameOf;
  #nodes;
  #children;
  #layout = layOut([], [], 0);
  /** What the layout was made for. */
  #arranged = "";
  #scale = 1;
  #chosen = 0;
  #highlight = svg("path", { class: "edge chosen" });
  #drawing = svg("svg", { "aria-hidden": "true" });
  #legend = h("div", "legend");
  #canvas = h("div", "graph-canvas", this.#drawing);
  #extent = h("div", "graph-extent", this.#canvas);
  #view = h("div", { class: "graph-view", role: "group", "aria-label": "Steps" }, this.#extent);
  #whole = iconButton("fit", "Show the whole graph", () => this.#toggleWhole());

  /**
   * @param {import("../lib/types.js").Run} run whose steps have their requisites
   * @param {AbortSignal} signal
   * @param {(position: number) => void} open
   */
  constructor({ jid, steps }, signal, open) {
    this.#steps = steps;
    this.#links = linksOf(steps);
    this.#compact = steps.length > mostInFull;
    this.#nameOf = shortNamesAmong(steps.map((step) => step.address));
    this.#children = new Children(jid, signal, (position) => this.#draw(position));
    this.#nodes = steps.map((_, position) => {
      const onclick = () => {
        open(position);
        this.#children.toggle(position);
      };
      return h("button", { type: "button", tabindex: -1, onclick });
    });
    this.#canvas.append(...this.#nodes);
    this.#view.addEventListener("keydown", (event) => {
      const to = this.#neighbour(event.key);
      if (to !== undefined && !event.altKey && !event.metaKey) {
        event.preventDefault();
        open(to);
        this.#nodes[to].focus({ preventScroll: true });
      }
    });
    this.#dragToPan();
    set(this.#whole, { "aria-pressed": "false" });
    const tools = [
      iconButton("minus", "Zoom out", () => this.#zoom(this.#scale / 1.3)),
      iconButton("plus", "Zoom in", () => this.#zoom(this.#scale * 1.3)),
      this.#whole,
    ];
    this.element = h("section", "card graph", cardHead("Steps", this.#legend, ...tools), this.#view, this.#children.element);
    this.element.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && this.#children.close()) {
        this.#nodes[this.#chosen].focus();
      }
    });
    addEventListener("resize", () => this.arrive(), { signal });
  }

  /** Lays the graph out, once it is on the page, and again if its room or the size of a step has changed. */
  arrive() {
    const room = this.#view.clientWidth;
    const heights = this.#steps.map((step) => (this.#compact && !hasChildren(step) ? compactHeight : fullHeight));
    const wanted = [room, heights].join();
    if (room === 0 || wanted === this.#arranged) {
      return;
    }
    this.#arranged = wanted;
    const longest = this.#steps.reduce((most, step) => Math.max(most, leastLength(this.#nameOf(step.address))), 0);
    const width = stepWidth(Math.max(narrowest, Math.min(widest, Math.ceil(longest * characterWidth) + nameMargin)), room);
    const sizes = heights.map((height) => ({ width, height }));
    this.#layout = layOut(this.#links, sizes, room);
    for (const [position, { x, y, height }] of this.#layout.boxes.entries()) {
      Object.assign(this.#nodes[position].style, {
        left: `${x}px`,
        top: `${y - height / 2}px`,
        width: `${width}px`,
        height: `${height}px`,
      });
    }
    this.#drawEdges();
    this.#view.style.height = `${this.#layout.height}px`;
    this.#zoom(this.#scale);
    this.choose(this.#chosen);
  }

  /** @param {Step[]} steps */
  show(steps) {
    this.#steps = steps;
    this.#children.show(steps);
    for (const position of steps.keys()) {
      this.#draw(position);
    }
    this.arrive();
  }

  /** @param {number} position */
  choose(position) {
    if (position !== this.#chosen) {
      this.#children.close();
    }
    set(this.#nodes[this.#chosen], { tabindex: -1, "aria-current": false });
    set(this.#nodes[position], { tabindex: 0, "aria-current": "true" });
    this.#chosen = position;
    this.#markLinked(position);
    const [node, view] = [this.#nodes[position].getBoundingClientRect(), this.#view.getBoundingClientRect()];
    if (node.left < view.left || node.right > view.right) {
      this.#view.scrollLeft += (node.left + node.right - view.left - view.right) / 2;
    }
    if (node.top < view.top || node.bottom > view.bottom) {
      this.#view.scrollTop += (node.top + node.bottom - view.top - view.bottom) / 2;
    }
  }

  /**
   * Marks a step's edges, and the steps at their other ends, which an edge to a frame does not tell.
   * @param {number} position
   */
  #markLinked(position) {
    const own = this.#layout.strokes.filter((stroke) => stroke.blocks.includes(this.#layout.boxes[position].block));
    set(this.#highlight, { d: own.map((stroke) => stroke.path).join("") });
    const before = new Set(this.#links[position].map((link) => link.from));
    for (const [other, node] of this.#nodes.entries()) {
      node.toggleAttribute("data-linked", before.has(other) || this.#links[other].some((link) => link.from === position));
    }
  }

  /** @param {number} position */
  #draw(position) {
    const [step, node] = [this.#steps[position], this.#nodes[position]];
    const took = step.ended > step.started && duration(step.ended - step.started);
    const folds = hasChildren(step);
    set(node, { "aria-expanded": folds && String(this.#children.opened === position) });
    redraw(node, [step.status, activity(step), took, folds && this.#children.counts(position)], () => {
      set(node, { class: `node ${look(step.status).tone}`, "data-status": step.status });
      const detail = folds ? this.#children.summary(position) : h("span", "", activity(step));
      return [
        mark(step.status),
        h(this.#compact ? "span" : "strong", "node-name", this.#nameOf(step.address)),
        (folds || !this.#compact) && h("small", "", detail, took && !folds && h("span", "number", took)),
      ];
    });
  }

  #drawEdges() {
    const { strokes, frames, width, height } = this.#layout;
    const byClass = [...Map.groupBy(strokes, (stroke) => edgeClass(stroke.kind))];
    set(this.#drawing, { width, height });
    fill(
      this.#drawing,
      ...frames.map((box) =>
        svg("rect", { class: "frame", x: box.x, y: box.y - box.height / 2, width: box.width, height: box.height, rx: 12 }),
      ),
      ...byClass.map(([name, own]) => svg("path", { class: `edge ${name}`, d: own.map((stroke) => stroke.path).join("") })),
      this.#highlight,
    );
    const sample = (/** @type {string} */ name) =>
      svg("svg", { width: 20, height: 8 }, svg("path", { class: `edge ${name}`, d: "M0 4h20" }));
    fill(this.#legend, ...byClass.map(([name]) => h("span", "", sample(name), edgeLabels[name])));
  }

  /** Lets the graph take all the height that it needs, at a size that can be read, or limits it again. */
  #toggleWhole() {
    set(this.#whole, { "aria-pressed": String(this.#view.classList.toggle("whole")) });
    this.#zoom(1);
    this.choose(this.#chosen);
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
   * Returns the step that a key leads to: the nearest in an arrow's direction. Left and right go on in the next line.
   * @param {string} key
   */
  #neighbour(key) {
    if (key === "Home" || key === "End") {
      return key === "Home" ? 0 : this.#nodes.length - 1;
    }
    const [dx, dy] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key] ?? [0, 0];
    const from = this.#layout.boxes[this.#chosen];
    const offsets = this.#layout.boxes.map(({ x, y, line }, step) => ({ step, x: x - from.x, y: y - from.y, line: line - from.line }));
    if (dx) {
      const ahead = offsets.filter(({ x, line }) => (line || x) * dx > 0);
      return ahead.sort((a, b) => (a.line - b.line || a.x - b.x) * dx || Math.abs(a.y) - Math.abs(b.y)).at(0)?.step;
    }
    const ahead = offsets.filter(({ x, y, line }) => y * dy > 0 && (x === 0 || line !== 0));
    return ahead.sort((a, b) => (a.line - b.line) * dy || Math.abs(a.x) - Math.abs(b.x) || (a.y - b.y) * dy).at(0)?.step;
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

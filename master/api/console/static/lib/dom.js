// Builds the page. A string only ever becomes a text node or an attribute, so no data is read as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

/**
 * Makes an element. A string in place of the attributes is its class, and a function under "onNAME" listens for NAME.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = "", ...children) {
  const element = document.createElement(tag);
  set(element, typeof attributes === "string" ? { class: attributes || undefined } : attributes);
  fill(element, ...children);
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Node[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  set(element, attributes);
  element.append(...children);
  return element;
}

/**
 * Sets attributes, and removes those that are false or undefined.
 * @param {Element} element
 * @param {Attributes} attributes
 */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.slice("on".length), value);
    } else if (value === false || value === undefined) {
      element.removeAttribute(name);
    } else {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => typeof child === "string" || child instanceof Node));
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Fills an element unless it already shows these facts, so that a refresh keeps focus and selected text.
 * If it does not, the focus and the folds that were open are carried over to what takes their place.
 * @param {Element} element
 * @param {unknown} facts
 * @param {() => Child[]} render
 */
export function redraw(element, facts, render) {
  const text = JSON.stringify(facts, (_, value) => (typeof value === "bigint" ? String(value) : value));
  if (drawnFrom.get(element) === text) {
    return;
  }
  drawnFrom.set(element, text);
  const focused = focusable(element).indexOf(/** @type {HTMLElement} */ (document.activeElement));
  const label = labelOf(document.activeElement);
  const opened = new Set(foldsOf(element).flatMap(({ fold, name }) => (fold.open ? [name] : [])));
  fill(element, ...render());
  for (const { fold, name } of opened.size > 0 ? foldsOf(element) : []) {
    fold.open ||= opened.has(name);
  }
  if (focused >= 0) {
    // Focus never passes to a control that does something else, which the next key would press.
    const successor = focusable(element)[focused];
    (labelOf(successor) === label ? successor : document.querySelector("main"))?.focus({ preventScroll: true });
  }
}

/**
 * Names each fold by its summary, and by how many before it have the same.
 * @param {Element} element
 */
function foldsOf(element) {
  const bySummary = Map.groupBy(element.querySelectorAll("details"), (fold) => fold.firstElementChild?.textContent);
  return [...bySummary].flatMap(([summary, folds]) => folds.map((fold, i) => ({ fold, name: `${i} ${summary}` })));
}

/**
 * A count that a control shows is no part of its label.
 * @param {Element | null | undefined} control
 */
const labelOf = (control) => control?.ariaLabel ?? [...(control?.childNodes ?? [])].find((node) => node instanceof Text)?.data;

/** @param {Element} element */
function focusable(element) {
  return /** @type {HTMLElement[]} */ ([...element.querySelectorAll("a, button, summary")]);
}

/** @type {WeakMap<Element, Map<string, HTMLElement>>} */
const rowsOf = new WeakMap();

/**
 * Gives an element one row for each item. A row stays the same element for as long as its key is there.
 * @template Item
 * @param {Element} parent
 * @param {"tr" | "li"} tag
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 * @param {(item: Item) => Child[]} render
 */
export function syncRows(parent, tag, items, keyOf, render) {
  const earlier = rowsOf.get(parent);
  const rows = new Map(items.map((item) => [keyOf(item), earlier?.get(keyOf(item)) ?? h(tag)]));
  rowsOf.set(parent, rows);
  for (const item of items) {
    redraw(/** @type {HTMLElement} */ (rows.get(keyOf(item))), item, () => render(item));
  }
  arrange(parent, [...rows.values()]);
}

/**
 * Makes these the children of an element, and moves as few as it can.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) {
    if (!wanted.has(child)) {
      child.remove();
    }
  }
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) {
      next = child.nextElementSibling;
    } else {
      parent.insertBefore(child, next);
    }
  }
}

// Keeps every control from taking a click or a key that was meant for the one that stood there a moment before.
// It listens ahead of the whole page, so a page needs to do nothing for it.

/** Milliseconds for which a button that changes something must have stood in its place. */
const settling = 500;
/** Milliseconds within which a second press counts as a repeat of the first: for any control, and for such a button. */
const [doublePress, slowDoublePress] = [500, 2000];
/** Pixels within which two presses are in one place, and that a button may shift without having moved. */
const [reach, slack] = [24, 4];

const controls = "a, button, summary, [role=option]";
const actions = "[data-action], dialog button:is(.primary, [type=submit])";

/** @typedef {{x: number, y: number}} Point */
/** @typedef {{time: number, name: string, action: boolean}} Press */
/** @typedef {{name: string, inView: Point, inPage: Point, appeared: number, moved: number}} Place */

/** @type {(a: Point, b: Point) => number} */
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** @param {EventTarget | null} target */
const controlAt = (target) => (target instanceof Element ? target.closest(controls) : null);

/**
 * Says what a control does, so that it stays the same one when it is drawn again.
 * @param {Element | null} control
 */
function nameOf(control) {
  const withoutCounts = control?.textContent?.replace(/[\d,.]/g, "");
  return control?.getAttribute("data-action") ?? control?.getAttribute("href") ?? control?.ariaLabel ?? withoutCounts ?? "";
}

/** @type {(control: Element | null) => Press} */
const pressOn = (control) => ({ time: performance.now(), name: nameOf(control), action: Boolean(control?.matches(actions)) });

/** @type {Map<Element, Place>} */
let places = new Map();

/** @param {Element} button */
function locate(button) {
  const { x, y } = button.getBoundingClientRect();
  const inPage = { x, y };
  for (let parent = button.parentElement; parent; parent = parent.parentElement) {
    inPage.x += parent.scrollLeft;
    inPage.y += parent.scrollTop;
  }
  return { name: nameOf(button), inView: { x, y }, inPage };
}

/** Notes since when each button that changes something has been where it is. Scrolling moves none. */
function notePlaces() {
  const now = performance.now();
  const replaced = new Map([...places].filter(([button]) => !button.isConnected).map(([, place]) => [place.name, place]));
  const buttons = [...document.querySelectorAll(actions)];
  places = new Map(
    buttons.map((button) => {
      const here = locate(button);
      const before = places.get(button) ?? replaced.get(here.name);
      const still = before && Math.min(distance(before.inView, here.inView), distance(before.inPage, here.inPage)) <= slack;
      return [button, { ...here, appeared: before?.appeared ?? now, moved: still ? before.moved : now }];
    }),
  );
}

/**
 * Reports whether there has been time to see a control. Only those that change something need any.
 * @param {Element} control
 * @param {"pointer" | "key"} by A key goes to the focus, wherever that has moved, and to a dialog only if it was asked for.
 */
export function isSettled(control, by, time = performance.now()) {
  if (!control.matches(actions) || (by === "key" && control.closest("dialog"))) {
    return true;
  }
  notePlaces();
  const place = places.get(control);
  return place !== undefined && time - (by === "key" ? place.appeared : place.moved) >= settling;
}

/**
 * Reports whether a press only repeats an earlier one in the same place.
 * @param {Press | undefined} earlier
 * @param {Press} press
 */
function repeats(earlier, press) {
  if (!earlier) {
    return false;
  }
  const gap = press.time - earlier.time;
  return press.action ? gap < (earlier.action ? slowDoublePress : doublePress) : gap < doublePress && press.name !== earlier.name;
}

/**
 * Returns what the next press is compared with, after one that did nothing. A burst stays one press, however long it lasts.
 * @param {Press | undefined} earlier
 * @param {Press} press
 * @returns {Press}
 */
function afterIgnoring(earlier, press) {
  const { name, action, time } = earlier ?? { ...press, action: false };
  return { name, action, time: press.time - time < doublePress ? press.time : time };
}

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/**
 * Follows what lies under a mouse at rest. It returns what tells whether one control has just taken the place of another there.
 * @returns {(time: number) => boolean}
 */
function watchUnderMouse() {
  /** @type {(Point & {name: string}) | undefined} */
  let under;
  let swapped = Number.NEGATIVE_INFINITY;
  // The rows of a stream never rest, and their list sees to it that the one pressed is opened.
  const nameAt = (/** @type {Point} */ { x, y }) => nameOf(document.elementFromPoint(x, y)?.closest("a, button, summary") ?? null);
  const look = () => {
    if (under) {
      const name = nameAt(under);
      swapped = under.name && name !== under.name ? performance.now() : swapped;
      under.name = name;
    }
  };
  const forget = () => {
    under = undefined;
    swapped = Number.NEGATIVE_INFINITY;
  };
  const follow = (/** @type {PointerEvent} */ event) => {
    if (event.pointerType !== "mouse") {
      forget();
    } else if (!under || distance(under, event) > slack) {
      forget();
      under = { x: event.x, y: event.y, name: nameAt(event) };
    }
  };
  addEventListener("pointermove", follow, true);
  addEventListener("wheel", forget, { capture: true, passive: true });
  addEventListener("pointerdown", (event) => (event.pointerType === "mouse" ? look() : forget()), true);
  setInterval(look, 100);
  return (time) => time - swapped < settling;
}

/** @param {() => void} ignored */
function guardPointer(ignored) {
  const hasJustSwapped = watchUnderMouse();
  /** @type {(Press & Point) | undefined} */
  let earlier;
  /** @type {(Press & Point) | undefined} */
  let latest;
  let began = 0;

  /** @param {MouseEvent} event */
  const judge = (event) => {
    const control = controlAt(event.target);
    if (!control || !latest || (event.type === "click" && event.detail === 0)) {
      return;
    }
    const press = { ...pressOn(control), time: began };
    const repeated = repeats(earlier, press);
    const early = press.action ? !isSettled(control, "pointer", press.time) : hasJustSwapped(press.time) && control.role !== "option";
    if (!repeated && !early) {
      Object.assign(latest, press);
      return;
    }
    swallow(event);
    const quick = earlier && press.time - earlier.time < doublePress;
    Object.assign(latest, afterIgnoring(earlier, press));
    if (!quick && event.type === "click") {
      ignored();
    }
  };
  /** @param {PointerEvent} event */
  const begin = (event) => {
    earlier = latest && distance(latest, event) < reach ? latest : undefined;
    latest = { ...pressOn(controlAt(event.target)), x: event.x, y: event.y };
    began = latest.time;
    if (!latest.name) {
      // Between one button and the next there may be none.
      Object.assign(latest, afterIgnoring(earlier, latest));
    }
  };
  /** @param {PointerEvent} event */
  const leave = (event) => {
    if (latest && event.buttons === 0 && distance(latest, event) >= reach) {
      latest = undefined;
    }
  };
  addEventListener("pointerdown", begin, true);
  addEventListener("pointermove", leave, true);
  addEventListener("pointerup", judge, true);
  addEventListener("click", judge, true);
}

/** @param {() => void} ignored */
function guardKeys(ignored) {
  /** @type {Press | undefined} */
  let earlier;
  /** @param {KeyboardEvent} event */
  const judge = (event) => {
    const field = event.target instanceof HTMLInputElement && event.key === "Enter" ? event.target : undefined;
    const list = event.target instanceof Element && event.target.role === "listbox" ? event.target : undefined;
    const control = field?.form?.querySelector("[type=submit]") ?? field ?? list ?? controlAt(event.target);
    if (event.key !== "Enter" && event.key !== " ") {
      earlier = undefined;
    } else if (control) {
      const press = pressOn(control);
      const quick = earlier && (event.repeat || press.time - earlier.time < doublePress);
      if (!event.repeat && !repeats(earlier, press) && isSettled(control, "key")) {
        earlier = press;
        return;
      }
      swallow(event);
      earlier = afterIgnoring(earlier, press);
      if (!quick && !event.repeat) {
        ignored();
      }
    }
  };
  let prevented = false;
  addEventListener(
    "keydown",
    (event) => {
      judge(event);
      prevented = event.defaultPrevented;
    },
    true,
  );
  // Enter presses a button by its keypress, which software that types may send whatever became of the keydown.
  addEventListener("keypress", (event) => prevented && swallow(event), true);
}

/** @param {() => void} ignored is called for each press that is ignored, but for the second half of a double one */
export function ignoreStrayClicks(ignored) {
  guardPointer(ignored);
  guardKeys(ignored);
  setInterval(notePlaces, 100);
}

// Places a run's steps in columns from left to right, and routes the edges between them. It touches no element.

export const box = { width: 188, height: 52 };
const [columnGap, rowGap, laneHeight, margin] = [48, 14, 2, 24];
/** An edge that climbs more than this runs straight up or down, so that many of them make one line. */
const steepest = 140;

/**
 * @typedef {{from: number, to: number, kind: string}} Link The kind "order" is that of file order alone.
 * @typedef {{step: number, lane: boolean, kind?: string, before: Slot[], x: number, y: number}} Slot
 *   A step's box, or the lane in which its edges cross a column. Y is the middle. A lane has a kind if all of its edges do.
 * @typedef {{kind: string, steps: number[], path: string}} Stroke Part of the edges of some steps.
 */

/**
 * Returns what each step waits for, without the plain edges that others imply.
 * @param {Pick<import("../lib/types.js").Step, "needs" | "parallel">[]} steps
 * @returns {Link[][]}
 */
function linksOf(steps) {
  /** @type {bigint[]} the steps before each, as bits */
  const ancestors = [];
  let previous = -1;
  return steps.map((step, to) => {
    const kinds = new Map(previous < 0 ? [] : [[previous, "order"]]);
    for (const { on, kind } of step.needs ?? []) {
      if (on < to && (kind !== "require" || (kinds.get(on) ?? "order") === "order")) {
        kinds.set(on, kind);
      }
    }
    previous = step.parallel ? previous : to;
    const implied = [...kinds.keys()].reduce((all, from) => all | ancestors[from], 0n);
    ancestors[to] = [...kinds.keys()].reduce((all, from) => all | (1n << BigInt(from)), implied);
    return [...kinds]
      .filter(([from, kind]) => (kind !== "order" && kind !== "require") || !((implied >> BigInt(from)) & 1n))
      .map(([from, kind]) => ({ from, to, kind }));
  });
}

/**
 * Puts each slot of a column as near to the middle of those before it as its neighbours allow.
 * @param {Slot[]} column
 */
function settle(column) {
  const heightOf = (/** @type {Slot} */ slot) => (slot.lane ? laneHeight : box.height) + rowGap;
  for (const slot of column) {
    slot.y = slot.before.reduce((sum, other) => sum + other.y / slot.before.length, 0);
  }
  column.sort((a, b) => Math.round(a.y - b.y) || Number(a.lane) - Number(b.lane) || a.step - b.step);
  /** @type {{size: number, height: number, top: number}[]} runs of slots that touch, each where its slots pull it */
  const stacks = [];
  for (const slot of column) {
    let stack = { size: 1, height: heightOf(slot), top: slot.y - heightOf(slot) / 2 };
    for (let above = stacks.at(-1); above && above.top + above.height > stack.top; above = stacks.at(-1)) {
      const size = above.size + stack.size;
      const top = (above.top * above.size + (stack.top - above.height) * stack.size) / size;
      stack = { size, top, height: above.height + stack.height };
      stacks.pop();
    }
    stacks.push(stack);
  }
  let next = 0;
  for (let { top, size } of stacks) {
    for (const slot of column.slice(next, next + size)) {
      slot.y = top + heightOf(slot) / 2;
      top += heightOf(slot);
    }
    next += size;
  }
}

/**
 * @param {{x: number, y: number}} from
 * @param {{x: number, y: number}} to
 */
function curve(from, to) {
  const middle = (from.x + to.x) / 2;
  if (Math.abs(to.y - from.y) <= steepest) {
    return `M${from.x} ${from.y}C${middle} ${from.y} ${middle} ${to.y} ${to.x} ${to.y}`;
  }
  const turn = Math.sign(to.y - from.y) * (middle - from.x);
  return `M${from.x} ${from.y}Q${middle} ${from.y} ${middle} ${from.y + turn}V${to.y - turn}Q${middle} ${to.y} ${to.x} ${to.y}`;
}

const exit = (/** @type {Slot} */ slot) => ({ x: slot.x + box.width, y: slot.y });

/**
 * Draws the edges that end at a column. Where many steps wait for the same many, the edges share one trunk, so that
 * their number grows with the steps and not with their square.
 * @param {Slot[]} column
 * @param {Link[][]} links
 * @returns {Stroke[]}
 */
function strokesInto(column, links) {
  /** @type {Stroke[]} */
  const strokes = [];
  for (const lane of column.filter((slot) => slot.lane)) {
    strokes.push({ kind: lane.kind ?? "require", steps: [lane.step], path: `${curve(exit(lane.before[0]), lane)}h${box.width}` });
  }
  const boxes = column.filter((slot) => !slot.lane);
  for (const group of Map.groupBy(boxes, (slot) => links[slot.step].map((link) => link.from + link.kind).join()).values()) {
    const [{ before: sources, x, step }] = group;
    const kinds = links[step].map((link) => link.kind);
    if (group.length * sources.length <= group.length + sources.length) {
      for (const target of group) {
        strokes.push(...sources.map((from, i) => ({ kind: kinds[i], steps: [from.step, target.step], path: curve(exit(from), target) })));
      }
      continue;
    }
    const [trunk, joint] = [x - columnGap / 2, group[group.length >> 1].y];
    strokes.push(
      ...sources.map((from, i) => ({ kind: kinds[i], steps: [from.step], path: `M${exit(from).x} ${from.y}H${trunk}V${joint}` })),
      ...group.map((target) => ({ kind: kinds[0], steps: [target.step], path: `M${trunk} ${joint}V${target.y}H${x}` })),
    );
  }
  return strokes;
}

/** @param {Parameters<typeof linksOf>[0]} steps */
export function layOut(steps) {
  const links = linksOf(steps);
  /** @type {Slot[][]} */
  const columns = [];
  /** @type {number[]} */
  const ranks = [];
  /** @type {Slot[][]} each step's box, and then its lanes */
  const tracks = [];
  const add = (/** @type {number} */ step, /** @type {Slot[]} */ before) => {
    const rank = ranks[step] + tracks[step].length;
    const slot = { step, lane: rank > ranks[step], before, x: margin + rank * (box.width + columnGap), y: 0 };
    tracks[step].push(slot);
    columns[rank] ??= [];
    columns[rank].push(slot);
  };
  for (const [step, own] of links.entries()) {
    ranks[step] = own.reduce((rank, { from }) => Math.max(rank, ranks[from] + 1), 0);
    tracks[step] = [];
    const before = own.map(({ from, kind }) => {
      while (ranks[from] + tracks[from].length < ranks[step]) {
        add(from, tracks[from].slice(-1));
      }
      const track = tracks[from].slice(0, ranks[step] - ranks[from]);
      for (const lane of track.slice(1)) {
        lane.kind = (lane.kind ?? kind) === kind ? kind : "require";
      }
      return track[track.length - 1];
    });
    add(step, before);
  }
  columns.forEach(settle);
  const slots = columns.flat();
  const top = slots.reduce((least, slot) => Math.min(least, slot.y), 0) - box.height / 2 - margin;
  for (const slot of slots) {
    slot.y = Math.round(slot.y - top);
  }
  return {
    boxes: tracks.map(([slot]) => slot),
    strokes: columns.flatMap((column) => strokesInto(column, links)),
    width: columns.length * (box.width + columnGap) - columnGap + 2 * margin,
    height: slots.reduce((most, slot) => Math.max(most, slot.y), 0) + box.height / 2 + margin,
  };
}

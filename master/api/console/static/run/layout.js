// Places a run's steps in columns from left to right, and routes the edges between them. It touches no element.

import { breakIntoLines, columnGap, gridOf } from "./wrap.js";

const [rowGap, laneHeight] = [12, 2];
/** An edge that climbs more than this runs straight up or down, so that many of them make one line. */
const steepest = 140;
/** More steps than this in one column become a grid in a frame, at which their edges end. */
const tallestColumn = 8;
/** The radius of the corners of an edge that goes on to the next line. */
const bend = 6;

/**
 * @import {Box, Line, Size} from "./wrap.js"
 * @typedef {{from: number, to: number, kind: string}} Link The kind "order" is that of file order alone.
 * @typedef {Size & {steps: number[], cells?: Box[], links: Link[]}} Block One step, or a grid of them. Its links are between blocks.
 * @typedef {Box & {block: number, lane: boolean, kind?: string, before: Slot[], line: number}} Slot
 *   A block's box, or the lane in which its edges cross a column. A lane has a kind if all of its edges do.
 * @typedef {{kind: string, blocks: number[], path: string}} Stroke Part of the edges of some blocks.
 */

/**
 * Returns what each step waits for, without the plain edges that others imply.
 * @param {Pick<import("../lib/types.js").Step, "needs" | "parallel">[]} steps
 * @returns {Link[][]}
 */
export function linksOf(steps) {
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
 * Returns the blocks, each after those that it waits for.
 * @param {Link[][]} links
 * @param {Size[]} sizes
 * @param {number} room
 * @returns {Block[]}
 */
function blocksOf(links, sizes, room) {
  /** @type {number[]} */
  const ranks = [];
  for (const own of links) {
    ranks.push(own.reduce((rank, { from }) => Math.max(rank, ranks[from] + 1), 0));
  }
  const columns = [...Map.groupBy(links.keys(), (step) => ranks[step]).values()];
  const groups = columns.flatMap((steps) => (steps.length > tallestColumn ? [steps] : steps.map((step) => [step])));
  /** @type {number[]} */
  const blockOf = [];
  return groups.map((steps, to) => {
    /** @type {Map<number, string>} */
    const kinds = new Map();
    for (const step of steps) {
      blockOf[step] = to;
      for (const { from, kind } of links[step]) {
        kinds.set(blockOf[from], (kinds.get(blockOf[from]) ?? kind) === kind ? kind : "require");
      }
    }
    const own = steps.map((step) => sizes[step]);
    return { ...(steps.length > 1 ? gridOf(own, room) : own[0]), steps, links: [...kinds].map(([from, kind]) => ({ from, to, kind })) };
  });
}

/**
 * Puts each slot of a column as near to the middle of those before it as its neighbours allow.
 * @param {Slot[]} column
 */
function settle(column) {
  const heightOf = (/** @type {Slot} */ slot) => slot.height + rowGap;
  for (const slot of column) {
    slot.y = slot.before.reduce((sum, other) => sum + other.y / slot.before.length, 0);
  }
  column.sort((a, b) => Math.round(a.y - b.y) || Number(a.lane) - Number(b.lane) || a.block - b.block);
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

/**
 * Returns the path from one slot to another in the next column, which may begin the next line.
 * @param {Slot} from
 * @param {Slot} to
 * @param {Line[]} lines
 */
function edge(from, to, lines) {
  const exit = { x: from.x + from.width, y: from.y };
  if (from.line === to.line) {
    return curve(exit, to);
  }
  const [right, left, gap] = [lines[from.line].right + 2 * bend, to.x - 2 * bend, lines[to.line].top];
  const down = `H${right - bend}q${bend} 0 ${bend} ${bend}V${gap - bend}q0 ${bend} ${-bend} ${bend}`;
  return `M${exit.x} ${exit.y}${down}H${left + bend}q${-bend} 0 ${-bend} ${bend}V${to.y - bend}q0 ${bend} ${bend} ${bend}H${to.x}`;
}

/**
 * Draws the edges that end at a column. Where many steps wait for the same many, the edges share one trunk, so that
 * their number grows with the steps and not with their square.
 * @param {Slot[]} column
 * @param {Block[]} blocks
 * @param {Line[]} lines
 * @returns {Stroke[]}
 */
function strokesInto(column, blocks, lines) {
  /** @type {Stroke[]} */
  const strokes = [];
  for (const lane of column.filter((slot) => slot.lane)) {
    strokes.push({ kind: lane.kind ?? "require", blocks: [lane.block], path: `${edge(lane.before[0], lane, lines)}h${lane.width}` });
  }
  const boxes = column.filter((slot) => !slot.lane);
  for (const group of Map.groupBy(boxes, (slot) => blocks[slot.block].links.map((link) => link.from + link.kind).join()).values()) {
    const [{ before: sources, x, block, line }] = group;
    const kinds = blocks[block].links.map((link) => link.kind);
    if (group.length * sources.length <= group.length + sources.length || sources[0].line !== line) {
      for (const to of group) {
        strokes.push(...sources.map((from, i) => ({ kind: kinds[i], blocks: [from.block, to.block], path: edge(from, to, lines) })));
      }
      continue;
    }
    const [trunk, joint] = [x - columnGap / 2, group[group.length >> 1].y];
    strokes.push(
      ...sources.map((from, i) => ({ kind: kinds[i], blocks: [from.block], path: `M${from.x + from.width} ${from.y}H${trunk}V${joint}` })),
      ...group.map((target) => ({ kind: kinds[0], blocks: [target.block], path: `M${trunk} ${joint}V${target.y}H${x}` })),
    );
  }
  return strokes;
}

/**
 * Gives each block a slot, and lanes up to the last block that waits for it.
 * @param {Block[]} blocks
 */
function columnsOf(blocks) {
  /** @type {Slot[][]} */
  const columns = [];
  /** @type {number[]} */
  const ranks = [];
  /** @type {Slot[][]} each block's box, and then its lanes */
  const tracks = [];
  const add = (/** @type {number} */ block, /** @type {Slot[]} */ before) => {
    const rank = ranks[block] + tracks[block].length;
    const lane = rank > ranks[block];
    const { width, height } = lane ? { width: 0, height: laneHeight } : blocks[block];
    const slot = { block, lane, before, x: 0, y: 0, width, height, line: 0 };
    tracks[block].push(slot);
    columns[rank] ??= [];
    columns[rank].push(slot);
  };
  for (const [block, { links }] of blocks.entries()) {
    ranks[block] = links.reduce((rank, { from }) => Math.max(rank, ranks[from] + 1), 0);
    tracks[block] = [];
    const before = links.map(({ from, kind }) => {
      while (ranks[from] + tracks[from].length < ranks[block]) {
        add(from, tracks[from].slice(-1));
      }
      const track = tracks[from].slice(0, ranks[block] - ranks[from]);
      for (const lane of track.slice(1)) {
        lane.kind = (lane.kind ?? kind) === kind ? kind : "require";
      }
      return track[track.length - 1];
    });
    add(block, before);
  }
  return { columns, slots: tracks.map(([slot]) => slot) };
}

/**
 * @param {Link[][]} links
 * @param {Size[]} sizes those of the steps, which are equally wide
 * @param {number} room the width to fit
 */
export function layOut(links, sizes, room) {
  const blocks = blocksOf(links, sizes, room);
  const { columns, slots } = columnsOf(blocks);
  columns.forEach(settle);
  const { lines, width, height } = breakIntoLines(columns, room);
  /** @type {(Box & {block: number, line: number})[]} */
  const boxes = [];
  for (const [block, { steps, cells }] of blocks.entries()) {
    const slot = slots[block];
    for (const [i, step] of steps.entries()) {
      const cell = cells?.[i];
      boxes[step] = cell ? { ...cell, x: slot.x + cell.x, y: slot.y - slot.height / 2 + cell.y, block, line: slot.line } : slot;
    }
  }
  const frames = slots.filter((slot) => blocks[slot.block].cells);
  return { boxes, frames, strokes: columns.flatMap((column) => strokesInto(column, blocks, lines)), width, height };
}

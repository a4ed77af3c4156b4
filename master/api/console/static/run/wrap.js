// Fits a graph to a width: many steps side by side become a grid, and the columns are broken into lines, like text.

/** @typedef {{width: number, height: number}} Size */
/** @typedef {{x: number, y: number} & Size} Box X is its left edge, and y its middle. */

export const [columnGap, margin] = [32, 24];
const [cellGap, framePadding, lineGap] = [8, 8, 18];
/** A grid takes a further column for this many steps, while there is room. */
const rowsOfGrid = 6;

/**
 * Puts boxes in a grid, row by row. Their places count from its top left corner.
 * @param {Size[]} sizes which are equally wide
 * @param {number} room
 * @returns {Size & {cells: Box[]}}
 */
export function gridOf(sizes, room) {
  const pitch = sizes[0].width + cellGap;
  const fitting = Math.floor((room - 2 * (margin + framePadding) + cellGap) / pitch);
  const across = Math.max(1, Math.min(fitting, Math.ceil(sizes.length / rowsOfGrid)));
  /** @type {Box[]} */
  const cells = [];
  let top = framePadding;
  for (let first = 0; first < sizes.length; first += across) {
    const row = sizes.slice(first, first + across);
    const height = Math.max(...row.map((size) => size.height));
    cells.push(...row.map((size, i) => ({ ...size, x: framePadding + i * pitch, y: top + height / 2 })));
    top += height + cellGap;
  }
  return { cells, width: across * pitch - cellGap + 2 * framePadding, height: top - cellGap + framePadding };
}

/** @typedef {{top: number, right: number}} Line Top is the middle of the gap above it. */

/**
 * Moves each column's boxes to their line, and makes them as wide as the column.
 * @param {(Box & {line: number})[][]} columns
 * @param {number} room
 * @returns {Size & {lines: Line[]}}
 */
export function breakIntoLines(columns, room) {
  /** @type {Box[][]} */
  const boxesByLine = [];
  let left = Number.POSITIVE_INFINITY;
  for (const column of columns) {
    const width = Math.max(...column.map((box) => box.width));
    if (left + width + margin > room) {
      left = margin;
      boxesByLine.push([]);
    }
    for (const box of column) {
      Object.assign(box, { x: left, width, line: boxesByLine.length - 1 });
      boxesByLine[box.line].push(box);
    }
    left += width + columnGap;
  }
  let top = margin;
  const lines = boxesByLine.map((boxes) => {
    const shift = top - boxes.reduce((least, box) => Math.min(least, box.y - box.height / 2), Number.POSITIVE_INFINITY);
    const line = { top: top - lineGap / 2, right: 0 };
    for (const box of boxes) {
      box.y = Math.round(box.y + shift);
      line.right = Math.max(line.right, box.x + box.width);
      top = Math.max(top, box.y + box.height / 2 + lineGap);
    }
    return line;
  });
  return { lines, width: lines.reduce((most, line) => Math.max(most, line.right), 0) + margin, height: top - lineGap + margin };
}

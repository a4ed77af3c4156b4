// The time axis of a run. It touches no element.

/** A stretch in which no step works is shortened if it is longer than this, and than all the work together. */
const shortestBreak = 5000;
/** Such a stretch is drawn as this share of the work. */
const breakShare = 0.15;

/**
 * Maps times to shares of the axis. Long waits are shortened, or an approval that took a night would leave the work
 * around it too small to see.
 * @param {[began: number, ended: number][]} work
 * @param {number} began
 * @param {number} ended
 */
export function timeScale(work, began, ended) {
  /** @type {[number, number][]} */
  const idle = [];
  let reached = began;
  for (const [from, to] of [...work.toSorted((a, b) => a[0] - b[0]), [ended, ended]]) {
    if (from > reached) {
      idle.push([reached, from]);
    }
    reached = Math.max(reached, to);
  }
  const worked = idle.reduce((rest, [from, to]) => rest - (to - from), ended - began);
  const breaks = idle.filter(([from, to]) => to - from > Math.max(shortestBreak, worked));
  const drawn = Math.max(worked * breakShare, 1);
  const squeeze = (/** @type {number} */ time) =>
    breaks.reduce((at, [from, to]) => at - Math.max(0, Math.min(time, to) - from) * (1 - drawn / (to - from)), time - began);
  const whole = Math.max(squeeze(ended), 1);
  return { breaks, share: (/** @type {number} */ time) => Math.max(0, Math.min(squeeze(time) / whole, 1)) };
}

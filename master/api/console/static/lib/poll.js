// Keeps a view fresh by asking again.

/**
 * Resolves after a time, or when the signal ends.
 * @param {number} ms
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function sleep(ms, signal) {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", done);
      resolve();
    };
    const timer = setTimeout(done, signal.aborted ? 0 : ms);
    signal.addEventListener("abort", done);
  });
}

/**
 * Calls load until the signal ends, but not while the tab is hidden. A slow answer is asked for less often, so that
 * watching costs the master little. It returns what makes the next call at once.
 * @param {AbortSignal} signal
 * @param {() => Promise<number>} load resolves to the milliseconds until the next call, or Infinity for none
 * @param {(error: unknown) => number} failed returns the same
 */
export function poll(signal, load, failed) {
  let hurry = new AbortController();
  const refresh = () => hurry.abort();
  signal.addEventListener("abort", refresh);
  document.addEventListener("visibilitychange", refresh, { signal });
  (async () => {
    for (let first = true; !signal.aborted; first = false) {
      hurry = new AbortController();
      const began = performance.now();
      let pause = Number.POSITIVE_INFINITY;
      try {
        if (first || !document.hidden) {
          pause = await load();
        }
      } catch (error) {
        pause = signal.aborted ? 0 : failed(error);
      }
      const eased = Math.min(4 * (performance.now() - began), 5000);
      await sleep(Math.min(Math.max(pause, eased), 2 ** 30), hurry.signal);
    }
  })();
  return refresh;
}

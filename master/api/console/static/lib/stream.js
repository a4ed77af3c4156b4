// Reads the stream of server-sent events. EventSource will not do: it can send no token, and tells no refusal's cause.

import { position, Refusal, send } from "./api.js";
import { Arrival } from "./backlog.js";
import { sleep } from "./poll.js";

const pauseBeforeAgain = 1000;

/**
 * Follows the events that pass a filter. After a break it goes on where it was, so none is missed or given twice. It
 * rejects once the signal ends, or the master refuses.
 * @param {{tag: string, where: string}} filter
 * @param {AbortSignal} signal
 * @param {{began: (after: number) => void, arrived: (arrivals: Arrival[]) => void, connected: (up: boolean) => void}} listener
 *   began is told the seq after which the stream begins, and again if a restored master has a shorter log
 */
export async function follow(filter, signal, listener) {
  /** @type {number | undefined} */
  let after;
  for (;;) {
    try {
      // This also tells a login that has ended from one that may not read events, which the stream refuses alike.
      const end = await position(signal);
      if (after === undefined || after > end) {
        after = end;
        listener.began(end);
      }
      const response = await send("events", { query: { ...filter, after }, signal });
      listener.connected(true);
      for await (const messages of messagesOf(response)) {
        /** @type {Arrival[]} */
        const arrivals = [];
        for (const { id, data } of messages) {
          after = id;
          if (data) {
            arrivals.push(new Arrival(id, data));
          }
        }
        listener.arrived(arrivals);
      }
    } catch (error) {
      if (signal.aborted || (error instanceof Refusal && !error.transient)) {
        throw error;
      }
    }
    listener.connected(false);
    await sleep(pauseBeforeAgain, signal);
  }
}

/**
 * Yields the whole messages of each piece that arrives.
 * @param {Response} response
 */
async function* messagesOf(response) {
  const reader = /** @type {NonNullable<Response["body"]>} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let [partial, id, data] = ["", 0, ""];
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = piece.value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    const messages = [];
    for (const line of lines) {
      if (line.startsWith("data: ")) {
        data = line.slice("data: ".length);
      } else if (line.startsWith("id: ")) {
        id = Number(line.slice("id: ".length));
      } else if (line === "") {
        messages.push({ id, data });
        data = "";
      }
    }
    yield messages;
  }
}

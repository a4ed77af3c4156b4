// Turns numbers and times into words. Times are Unix milliseconds.

const numbers = new Intl.NumberFormat("en");

/** @param {number} n */
export const count = (n) => numbers.format(n);

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.floor(ms / 1000);
  if (ms < 999.5) {
    return `${Math.max(0, Math.round(ms))} ms`;
  }
  if (seconds < 60) {
    return `${(Math.floor(ms / 100) / 10).toFixed(1)} s`;
  }
  if (seconds < 3600) {
    return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  }
  const hours = Math.floor(seconds / 3600);
  return hours < 48 ? `${hours} h ${Math.floor(seconds / 60) % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** @param {number} ms how long ago */
export function ago(ms) {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) {
    return "just now";
  }
  if (minutes < 60) {
    return `${minutes} min ago`;
  }
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

/** @param {number} n */
const pad = (n, width = 2) => String(n).padStart(width, "0");

/** @param {number} time */
export function clock(time) {
  const at = new Date(time);
  return `${pad(at.getHours())}:${pad(at.getMinutes())}:${pad(at.getSeconds())}.${pad(at.getMilliseconds(), 3)}`;
}

/** @param {number} time */
export function dateTime(time) {
  const at = new Date(time);
  return `${at.getFullYear()}-${pad(at.getMonth() + 1)}-${pad(at.getDate())} ${clock(time).slice(0, 8)}`;
}

/**
 * @param {string} text
 * @param {number} most
 */
export const clip = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);

/**
 * Makes a sentence of one of the master's messages. The name of a user who may not do something stays as it is.
 * @param {string} message
 */
export function sentence(message) {
  const text = /^[a-z]+ (?!may not)/.test(message) ? message[0].toUpperCase() + message.slice(1) : message;
  return /[.?!]$/.test(text) ? text : `${text}.`;
}

/**
 * Reads JSON. A whole number that a double would round becomes a bigint.
 * @param {string} text
 * @returns {any}
 */
export function parse(text) {
  if (!/[:,[]\s*-?\d{16}/.test(text)) {
    return JSON.parse(text);
  }
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const exact = (_, value, { source = "" } = {}) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
  return JSON.parse(text, exact);
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, any>}
 */
export const isMap = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * Returns the beginning of a value as one line, and reads no more of it than that needs.
 * @param {unknown} value
 * @param {number} room
 * @returns {string}
 */
export function preview(value, room) {
  if (typeof value !== "object" || value === null) {
    return value === "" ? '""' : clip(String(value), room);
  }
  const list = Array.isArray(value);
  let text = "";
  for (const [key, item] of list ? value.entries() : Object.entries(value)) {
    if (text.length >= room || room <= 0) {
      text += "…";
      break;
    }
    text += `${text && ", "}${list ? "" : `${clip(String(key), room)}: `}`;
    text += preview(item, Math.max(room - text.length - 2, 0));
  }
  return list ? `[${text}]` : `{${text}}`;
}

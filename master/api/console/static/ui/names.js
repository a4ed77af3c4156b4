// Shortens a name where it has too little room, and keeps the parts that tell it from others.

import { h } from "../lib/dom.js";

/** A word with the digits after it, or a number, with the punctuation before it. */
const wordPattern = /[^\p{L}\p{N}]*(?:(?:\p{Lu}*\p{Ll}+|\p{L}+|\p{N})\p{N}*|$)/gu;
/** How many characters at the end of a word are kept, and how few are not worth an ellipsis. */
const [longestKept, shortestCut] = [12, 4];

/** @typedef {{text: string, kept: boolean}} Piece */

/** @param {string} name */
const wordsOf = (name) => name.match(wordPattern)?.filter(Boolean) ?? [];

/**
 * Makes a name's element. Each word at which it parts from another name stays in sight. So does the last, unless a word
 * after the first tells the name already.
 * @param {string} name
 * @param {(position: number) => boolean} [differs] says so of the word at a position
 */
export function shortName(name, differs = () => false) {
  /** @type {Piece[]} */
  const pieces = [];
  const add = (/** @type {string} */ text, /** @type {boolean} */ kept) => {
    const last = pieces.at(-1);
    if (last?.kept === kept) {
      last.text += text;
    } else if (text) {
      pieces.push({ text, kept });
    }
  };
  const words = wordsOf(name);
  const told = words.some((_, position) => position > 0 && differs(position));
  for (const [position, word] of words.entries()) {
    const letters = [...word];
    const keptFrom =
      (position === words.length - 1 && !told) || differs(position) ? Math.max(0, letters.length - longestKept) : letters.length;
    if (keptFrom > 0) {
      add(letters.slice(0, keptFrom).join(""), false);
    }
    add(letters.slice(keptFrom).join(""), keptFrom < letters.length);
  }
  const spans = pieces.map(({ text, kept }) => h("span", kept || text.length <= shortestCut ? "" : "cut", text));
  return h("span", { class: "short-name", title: name }, ...spans);
}

/**
 * Returns about how many characters wide a shortName is at the least.
 * @param {Element} name
 */
export const leastLength = (name) =>
  [...name.children].reduce((sum, piece) => sum + (piece.className ? 3 : (piece.textContent ?? "").length), 0);

/** @typedef {Map<string, WordTree>} WordTree The words that follow a beginning. */

/**
 * Returns a shortName for names that are shown together.
 * @param {string[]} names
 */
export function shortNamesAmong(names) {
  /** @type {WordTree} */
  const root = new Map();
  /** Enters a name, and returns the words that may stand at each of its positions. */
  const follow = (/** @type {string} */ name) => {
    let tree = root;
    return wordsOf(name).map((word) => {
      const choices = tree;
      tree = choices.get(word) ?? new Map();
      choices.set(word, tree);
      return choices;
    });
  };
  names.forEach(follow);
  return (/** @type {string} */ name) => {
    const choices = follow(name);
    return shortName(name, (position) => choices[position].size > 1);
  };
}

/**
 * Takes out the middle of a name that has more characters than most.
 * @param {string} name
 * @param {number} most
 */
export const clipName = (name, most) => (name.length > most ? `${name.slice(0, most / 2)}…${name.slice(-most / 2)}` : name);

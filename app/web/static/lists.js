// Elements that last from one state to the next, so that focus and clicks are not lost.

import { COLOURS } from "./common.js";

const NO_COLOUR = "#9aa3b5";
const kept = new WeakMap();
let legend = new Map();

// The run gives each person a row and a colour, which stay theirs under a new name.
export function followLegend(state) {
  legend = new Map(state.legend.map(([person, row, colour]) => [person, { row, colour }]));
}

export const rowOf = (person) => legend.get(person)?.row;

// `items` maps keys to data. Only new elements are inserted, since one that is moved loses the focus.
export function sync(parent, items, make, update) {
  if (!kept.has(parent)) kept.set(parent, new Map());
  const elements = kept.get(parent);
  for (const [key, element] of elements) {
    if (!items.has(key)) {
      element.remove();
      elements.delete(key);
    }
  }
  let next = null;
  for (const [key, item] of [...items].reverse()) {
    if (!elements.has(key)) elements.set(key, parent.insertBefore(make(key), next));
    next = elements.get(key);
    update(next, item, key);
  }
}

export const byPerson = (items) => new Map(items.map((item) => [item.person, item]));

export function tint(element, person) {
  element.style.setProperty("--person", COLOURS[legend.get(person)?.colour] ?? NO_COLOUR);
}

export function side(azimuth) {
  return Math.abs(azimuth) < 0.5 ? "ahead" : `${Math.abs(azimuth).toFixed(0)}° ${azimuth > 0 ? "left" : "right"}`;
}

// A name that is written from right to left does not reorder the words around it.
export const isolated = (name) => Object.assign(document.createElement("bdi"), { textContent: name });

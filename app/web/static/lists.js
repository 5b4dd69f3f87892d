// Elements that last from one state to the next, so that focus and clicks are not lost.

import { colourOf } from "./common.js";

const kept = new WeakMap();

// `items` maps keys to data. New elements go last, so nothing moves under the pointer.
export function sync(parent, items, make, update) {
  if (!kept.has(parent)) kept.set(parent, new Map());
  const elements = kept.get(parent);
  for (const [key, element] of elements) {
    if (!items.has(key)) {
      element.remove();
      elements.delete(key);
    }
  }
  for (const [key, item] of items) {
    if (!elements.has(key)) elements.set(key, parent.appendChild(make(key)));
    update(elements.get(key), item, key);
  }
}

export const byPerson = (items) => new Map(items.map((item) => [item.person, item]));

export function tint(element, person) {
  element.style.setProperty("--person", person === null ? "#9aa3b5" : colourOf(person));
}

export function side(azimuth) {
  return Math.abs(azimuth) < 0.5 ? "ahead" : `${Math.abs(azimuth).toFixed(0)}° ${azimuth > 0 ? "left" : "right"}`;
}

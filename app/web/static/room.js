// The view from above, and the head's controls. Azimuth is positive to the left, and the front is at the top.

import { $, write } from "./common.js";
import { byPerson, side, sync, tint } from "./lists.js";
import { notify, order } from "./orders.js";

const PEOPLE_RADIUS = 82, FLOOR_RADIUS = 100, VOICE_DEG = 12, LONGEST_LABEL = 9;
const ECHO_MS = 500; // a state that was under way may not know of an order yet
const plan = $("#plan"), pan = $("#pan"), tilt = $("#tilt");
let head = null, waiting = null, sending = false, sentAt = -Infinity, dragged = null;

const svg = (tag) => document.createElementNS(plan.namespaceURI, tag);
const at = (deg, radius) => [-Math.sin((deg * Math.PI) / 180) * radius, -Math.cos((deg * Math.PI) / 180) * radius];
const placed = (items) => byPerson(items.filter((item) => item.person && item.azimuth_deg !== null));

function wedge(deg, width, radius) {
  return `M0 0L${at(deg + width / 2, radius)}A${radius} ${radius} 0 0 1 ${at(deg - width / 2, radius)}z`;
}

export function showRoom({ event, remembered, camera, head: latest, target }) {
  head = latest;
  const [panDeg, tiltDeg] = head?.pose ?? [0, 0], people = placed([...event.faces, ...remembered]);
  const viewDeg = camera.mount === "head" ? panDeg : 0;
  $("#head").setAttribute("transform", `rotate(${-panDeg})`);
  $("#view").setAttribute("d", camera.fov_deg ? wedge(viewDeg, camera.fov_deg, FLOOR_RADIUS) : "");
  $("#no-directions").hidden = camera.fov_deg !== null || people.size > 0;
  sync($("#voices"), placed(event.speakers), () => svg("path"), (beam, speaker, person) => {
    tint(beam, person);
    beam.setAttribute("d", wedge(speaker.azimuth_deg, VOICE_DEG, PEOPLE_RADIUS));
  });
  sync($("#places"), people, makePlace, showPlace);
  $("#steering").hidden = !head;
  plan.classList.toggle("steerable", Boolean(head));
  if (!head) return;
  // The sliders show where the head is going, so that moving one does not call off the other's turn.
  const [toPanDeg, toTiltDeg] = target ?? [panDeg, tiltDeg], ordering = sending || performance.now() - sentAt < ECHO_MS;
  for (const [slider, deg] of [[pan, toPanDeg], [tilt, toTiltDeg]]) {
    [slider.min, slider.max] = (head.limits?.[slider.id] ?? [-90, 90]).map(Math.trunc);
    if (!ordering && slider !== dragged) slider.value = deg;
  }
  write($("#pan-deg"), side(panDeg));
  write($("#tilt-deg"), side(tiltDeg).replace("left", "up").replace("right", "down").replace("ahead", "level"));
  $("#hold").ariaPressed = head.manual;
  $("#release").ariaPressed = !head.manual;
}

function makePlace(person) {
  const place = svg("g"), letters = [...person];
  place.append(svg("circle"), svg("text"));
  place.firstChild.setAttribute("r", 6);
  place.lastChild.textContent = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : person;
  return place;
}

// Names point outward, like spokes, so that those of neighbours do not collide.
function showPlace(place, { person, azimuth_deg: deg, box }) {
  const label = place.lastChild, left = deg > 0, turn = (left ? 90 : -90) - deg;
  tint(place, person);
  place.classList.toggle("remembered", !box);
  place.setAttribute("transform", `translate(${at(deg, PEOPLE_RADIUS)})`);
  label.setAttribute("transform", `rotate(${turn}) translate(${left ? -10 : 10} 3.5)`);
  label.setAttribute("text-anchor", left ? "end" : "start");
}

// One order at a time, and only the newest waits, so that the last one given is the one that holds.
async function steer(body) {
  waiting = body;
  if (sending) return;
  sending = true;
  while (waiting) {
    const next = waiting;
    waiting = null;
    await order(next).catch(({ message }) => notify(message));
  }
  sending = false;
  sentAt = performance.now();
}

function point(deg) {
  pan.value = deg;
  steer({ do: "point", azimuth_deg: deg, elevation_deg: tilt.valueAsNumber });
}

pan.oninput = tilt.oninput = () => point(pan.valueAsNumber);
pan.onpointerdown = tilt.onpointerdown = ({ target }) => (dragged = target);
window.onpointerup = window.onpointercancel = () => (dragged = null);
$("#hold").onclick = () => steer({ do: "hold" });
$("#release").onclick = () => steer({ do: "release" });
plan.onclick = ({ clientX, clientY }) => {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(plan.getScreenCTM().inverse());
  if (head) point((Math.atan2(-x, -y) * 180) / Math.PI);
};

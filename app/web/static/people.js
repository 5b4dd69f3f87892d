// A row for each person: their picture, their turns, their talk time, and what can be done about them.

import { $, drawLane, duration, fromTemplate, write } from "./common.js";
import { byPerson, rowOf, side, sync, tint } from "./lists.js";
import { askForget, askName, isGuest } from "./naming.js";
import { drawAvatar } from "./video.js";

const AVATAR_S = 5;
let enrolled = [];

export function showPeople(state) {
  enrolled = state.enrolled ?? enrolled;
  const { event } = state, talk = new Map(state.talk_time_s), most = Math.max(...talk.values(), 1);
  const faces = byPerson(event.faces), speakers = byPerson(event.speakers), unseen = byPerson(state.remembered);
  const turns = Map.groupBy(state.turns, ([person]) => person);
  const here = byRow([...turns.keys(), ...unseen.keys(), ...faces.keys(), ...speakers.keys()]);
  const away = byRow([...enrolled, ...talk.keys()].filter((person) => !here.has(keyOf(person))));

  function showPerson(row, person) {
    const seconds = talk.get(person) ?? 0;
    if (row.person !== person) setPerson(row, person);
    tint(row, person);
    write($(".number", row), seconds ? duration(seconds) : "");
    $(".bar", row).style.setProperty("--share", seconds / most);
  }

  sync($("#here"), here, makeRow, (row, person) => {
    const face = faces.get(person), azimuth = (face ?? unseen.get(person))?.azimuth_deg ?? null;
    const where = speakers.has(person) ? "speaking" : face ? "in view" : unseen.has(person) ? "unseen" : "gone";
    write($("small", row), azimuth === null ? where : `${where}, ${side(azimuth)}`);
    row.classList.toggle("speaking", speakers.has(person));
    showPerson(row, person);
    const spans = (turns.get(person) ?? []).map(([, ...span]) => span);
    drawLane($(".lane", row), spans, event.t - state.window_s, state.window_s);
    if (face && state.picture_size && !(event.t - row.drawnAt < AVATAR_S)) {
      drawAvatar($(".avatar", row), face.box, state.picture_size);
      row.drawnAt = event.t;
    }
  });
  sync($("#away"), $("#others").open ? away : new Map(), makeRow, showPerson);
  $("#nobody").hidden = here.size > 0;
  $("#others").hidden = away.size === 0;
  write($("#others summary"), `Not here: ${away.size}`);
}

const keyOf = (person) => rowOf(person) ?? person;

// In the order in which the run met them, and then those whom it has not met.
function byRow(people) {
  const place = (person) => rowOf(person) ?? Number.MAX_SAFE_INTEGER;
  return new Map(people.sort((a, b) => place(a) - place(b)).map((person) => [keyOf(person), person]));
}

const makeRow = () => fromTemplate("#person");

function setPerson(row, person) {
  const label = $(".label", row), forget = $(".forget", row);
  $(".name", row).textContent = row.person = person;
  label.textContent = isGuest(person) ? "Name" : "Rename";
  label.classList.toggle("main", isGuest(person));
  label.onclick = () => askName(person);
  forget.onclick = () => askForget(person);
  for (const button of [label, forget]) button.ariaLabel = `${button.textContent} ${person}`;
}

// A row for each person: their picture, their turns, their talk time, and what can be done about them.

import { $, colours, drawLane, duration, fromTemplate, write } from "./common.js";
import { byPerson, side, sync, tint } from "./lists.js";
import { askForget, askName, isGuest } from "./naming.js";
import { drawAvatar } from "./video.js";

const AVATAR_S = 5;
let enrolled = [];

export function showPeople(state) {
  enrolled = state.enrolled ?? enrolled;
  const { event } = state, talk = new Map(state.talk_time_s), most = Math.max(...talk.values(), 1);
  const faces = byPerson(event.faces), speakers = byPerson(event.speakers), unseen = byPerson(state.remembered);
  const turns = Map.groupBy(state.turns, ([person]) => person);
  const here = new Map([...talk].filter(([one]) => faces.has(one) || unseen.has(one) || turns.has(one)));
  const away = new Map([...enrolled.map((person) => [person, 0]), ...talk].filter(([one]) => !here.has(one)));
  for (const person of colours.keys()) if (!here.has(person)) colours.delete(person);

  function showTalk(row, seconds) {
    write($(".number", row), seconds ? duration(seconds) : "");
    $(".bar", row).style.setProperty("--share", seconds / most);
  }

  sync($("#here"), here, makeRow, (row, seconds, person) => {
    const face = faces.get(person), azimuth = (face ?? unseen.get(person))?.azimuth_deg ?? null;
    const where = speakers.has(person) ? "speaking" : face ? "in view" : unseen.has(person) ? "unseen" : "gone";
    write($("small", row), azimuth === null ? where : `${where}, ${side(azimuth)}`);
    tint(row, person);
    row.classList.toggle("speaking", speakers.has(person));
    showTalk(row, seconds);
    const spans = (turns.get(person) ?? []).map(([, ...span]) => span);
    drawLane($(".lane", row), spans, event.t - state.window_s, state.window_s);
    if (face && state.picture_size && !(event.t - row.drawnAt < AVATAR_S)) {
      drawAvatar($(".avatar", row), face.box, state.picture_size);
      row.drawnAt = event.t;
    }
  });
  sync($("#away"), $("#others").open ? away : new Map(), makeRow, showTalk);
  $("#nobody").hidden = here.size > 0;
  $("#others").hidden = away.size === 0;
  write($("#others summary"), `Not here: ${away.size}`);
}

function makeRow(person) {
  const row = fromTemplate("#person"), label = $(".label", row), forget = $(".forget", row);
  $(".name", row).textContent = $(".name", row).title = person;
  label.textContent = isGuest(person) ? "Name" : "Rename";
  label.classList.toggle("main", isGuest(person));
  label.onclick = () => askName(person);
  forget.onclick = () => askForget(person);
  for (const button of [label, forget]) button.ariaLabel = `${button.textContent} ${person}`;
  return row;
}

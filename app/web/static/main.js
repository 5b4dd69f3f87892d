// Asks the run for its state, draws it, and only then asks again: a slow or hidden page costs the run less.

import { $, clock, fromTemplate, write } from "./common.js";
import { followLegend, isolated, sync, tint } from "./lists.js";
import { followNames } from "./naming.js";
import { showPeople } from "./people.js";
import { showRoom } from "./room.js";
import { showPicture, showVideo } from "./video.js";

const RETRY_MS = 2000, PATIENCE_MS = 2500, RUN_OVER = 1001;
const STATUS = { starting: "Starting", live: "Live", stalled: "No new events", ended: "The run has ended" };
const isLive = () => document.body.classList.contains("live");
const percent = (share) => `${Math.round(100 * share)}%`;

function showSpeakers(names) {
  const line = $("#now"), text = names.length ? `Speaking: ${names.join(", ")}` : "";
  if (line.textContent !== text) line.replaceChildren(...names.flatMap((name, n) => [n ? ", " : "Speaking: ", isolated(name)]));
}

function showDecision({ event, engine }) {
  const [speaker] = event.speakers, card = $("#decision");
  showSpeakers(event.speakers.map(({ person }) => person));
  card.classList.toggle("past", !speaker);
  $(".name", card).classList.toggle("soft", !speaker);
  write($(".name", card), speaker?.person ?? (isLive() ? "Nobody is speaking" : "Nothing is heard now"));
  write($(".number", card), speaker ? `${percent(speaker.confidence)} sure` : "");
  if (!speaker) return;
  tint(card, speaker.person);
  sync($("#cues"), new Map(Object.entries(speaker.cues ?? {})), () => fromTemplate("#cue"), (row, share, cue) => {
    write(row.firstChild, cue);
    write(row.lastChild, engine === "classic" ? share.toFixed(2) : percent(share)); // those are not shares
    $(".bar", row).style.setProperty("--share", share);
  });
}

function showWords({ said }) {
  $("#words").hidden = !said;
  const items = new Map((said ?? []).map(([person, start, text]) => [start, { person, text }]).reverse());
  sync($("#said"), items, () => fromTemplate("#utterance"), (item, { person, text }) => {
    tint(item, person);
    write(item.firstChild, person);
    write(item.lastChild, text);
  });
}

function showActors({ actors }) {
  sync($("#actors"), new Map(Object.entries(actors)), () => fromTemplate("#actor"), (row, health, name) => {
    const rate = health.ready ? `${health.rate_hz.toFixed(1)} Hz` : "starting";
    const cells = [name, rate, `${Math.round(1000 * health.latency_p95_s)} ms`, health.dropped, health.restarts];
    cells.forEach((text, n) => write(row.children[n], String(text)));
    row.classList.toggle("down", !health.ready);
  });
}

// An event that is no longer fresh says who was there, and not who speaks now.
function draw(state, status) {
  const paused = status === STATUS.live && document.hidden, live = status === STATUS.live && !paused;
  write($("#status"), paused ? "Paused" : status);
  document.body.classList.toggle("live", live);
  if (!state) return;
  const shown = live ? state : { ...state, event: { ...state.event, speakers: [] } };
  write($("#time"), clock(state.event.t));
  for (const show of [followLegend, followNames, showPeople, showVideo, showRoom, showWords, showDecision, showActors]) show(shown);
}

function connect(state = null) {
  const link = new WebSocket(new URL("state", location.href).href.replace(/^http/, "ws"));
  let jpeg = null, patience, work = Promise.resolve();
  const inTurn = (step) => (work = work.then(step).catch(reportError)); // decoding a picture takes time

  function ask() {
    if (link.readyState !== WebSocket.OPEN) return;
    link.send("next");
    patience = setTimeout(() => inTurn(() => draw(state, "The run does not answer")), PATIENCE_MS);
  }

  document.onvisibilitychange = () => inTurn(() => isLive() && draw(state, STATUS.live));
  link.onopen = ask;
  link.onmessage = ({ data }) => {
    clearTimeout(patience);
    if (data instanceof Blob) {
      jpeg = data; // the state that goes with it follows
      return;
    }
    const picture = jpeg;
    jpeg = null;
    if (picture) inTurn(() => showPicture(picture));
    inTurn(() => {
      state = JSON.parse(data);
      requestAnimationFrame(ask);
      draw(state, STATUS[state.status]);
    });
  };
  link.onclose = ({ code }) => {
    clearTimeout(patience);
    inTurn(() => {
      const ended = code === RUN_OVER || state?.status === "ended";
      draw(state, ended ? STATUS.ended : "No connection");
      if (!ended) setTimeout(connect, RETRY_MS, state);
    });
  };
}

connect();

// Asks the run for its state, draws it, and only then asks again: a slow or hidden page costs the run less.

import { $, clock, fromTemplate, write } from "./common.js";
import { sync, tint } from "./lists.js";
import { followNames } from "./naming.js";
import { showPeople } from "./people.js";
import { showRoom } from "./room.js";
import { showPicture, showVideo } from "./video.js";

const RETRY_MS = 2000, RUN_OVER = 1001;
const percent = (share) => `${Math.round(100 * share)}%`;

function showDecision({ event, engine }) {
  const [speaker] = event.speakers, card = $("#decision");
  write($("#now"), speaker ? `Speaking: ${event.speakers.map(({ person }) => person).join(", ")}` : "");
  card.classList.toggle("past", !speaker);
  $(".name", card).classList.toggle("soft", !speaker);
  write($(".name", card), speaker?.person ?? "Nobody is speaking");
  write($(".number", card), speaker ? `${percent(speaker.confidence)} sure` : "");
  if (!speaker) return;
  tint(card, speaker.person);
  sync($("#cues"), new Map(Object.entries(speaker.cues ?? {})), () => fromTemplate("#cue"), (row, share, cue) => {
    write(row.firstChild, cue);
    write(row.lastChild, engine === "classic" ? share.toFixed(2) : percent(share)); // those are not shares
    $(".bar", row).style.setProperty("--share", share);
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

function setStatus(text) {
  write($("#status"), text);
  document.body.classList.toggle("live", text === "Live");
}

function connect() {
  const link = new WebSocket(new URL("state", location.href).href.replace(/^http/, "ws"));
  const ask = () => link.readyState === WebSocket.OPEN && link.send("next");
  let jpeg = null;
  link.onopen = ask;
  link.onmessage = async ({ data }) => {
    if (data instanceof Blob) {
      jpeg = data; // the state that goes with it follows
      return;
    }
    const state = JSON.parse(data);
    try {
      if (jpeg) await showPicture(jpeg);
      if (link.readyState === WebSocket.OPEN) setStatus("Live");
      write($("#time"), clock(state.event.t));
      for (const show of [followNames, showPeople, showVideo, showRoom, showDecision, showActors]) show(state);
    } finally {
      jpeg = null;
      requestAnimationFrame(ask);
    }
  };
  link.onclose = ({ code }) => {
    setStatus(code === RUN_OVER ? "The run has ended" : "No connection");
    if (code !== RUN_OVER) setTimeout(connect, RETRY_MS);
  };
}

connect();

// What every kind of card does: it counts the time spent on it, and holds its claim.
"use strict";

const card = byId("card");

// A part of a page, or null after saying why there is none.
async function load(address, options) {
  const reply = await ask(card.dataset.base + address, options);
  return reply && parse(await reply.text());
}

// Time counts while the page has the focus, and for at most IDLE ms after the last input.
const IDLE = 30_000;
let spent = 0;
let lastInput = performance.now();

function clock(present) {
  const now = performance.now();
  if (lastInput !== null) spent += Math.min(now - lastInput, IDLE);
  lastInput = present ? now : null;
  byId("seconds").value = (spent / 1000).toFixed(1);
}

// While the card is on this screen it is dealt to no one else.
const RENEWAL = 180_000;

const about = () => new URLSearchParams(["ticket", "scope", "position"].map((name) => [name, card.elements[name].value]));
const leave = () => navigator.sendBeacon(`${card.dataset.base}leave`, about());

function attend() {
  const renew = async () => {
    if (document.hidden || sending()) return;
    const reply = await ask(`${card.dataset.base}hold`, { method: "POST", body: about() });
    if (reply?.status === 200) byId("hint").textContent = await reply.text();
  };
  setInterval(renew, RENEWAL);
  document.addEventListener("visibilitychange", renew);
  addEventListener("pagehide", () => sending() || leave());
  for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) {
    addEventListener(type, () => clock(true), { capture: true, passive: true });
  }
  addEventListener("focus", () => clock(true));
  addEventListener("blur", () => clock(false));
}

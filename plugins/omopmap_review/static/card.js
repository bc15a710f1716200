// A column's card or a table's step: ticking, searching, rejecting, and the time spent on it.
"use strict";

const card = byId("card");
const PICKS = "[name=field], [name=feed], [name=wide], .option [name=by_domain]";
const boxOf = (row) => row.querySelector("input");
const optionFor = (box) => all("#options input").find((own) => own.value === box.value);
const ticked = () => all(PICKS, card).filter((box) => box.checked);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

function showTicks() {
  const count = ticked().length;
  const domain = card.elements.by_domain.checked ? ", by domain" : "";
  const some = count ? `Accept ${count}${domain}` : "Accept";
  const label = byId("nothing").checked ? "Accept: nothing" : some;
  byId("accept").firstChild.textContent = label;
  byId("hint").textContent = "";
}

// The text of a reply, or null after saying why there is none.
async function ask(address, options) {
  try {
    const reply = await fetch(card.dataset.base + address, options);
    const text = await reply.text();
    if (reply.ok) return text;
    byId("hint").textContent = parse(text).getElementById("refusal")?.textContent ?? text;
  } catch {
    byId("hint").textContent = "The server cannot be reached. Try again.";
  }
  return null;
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

function setUpTicking() {
  for (let n = 1; n <= 9; n++) {
    const row = () => byId("options").children[n - 1];
    commands[n] = () => {
      focusRow(row());
      if (row()) boxOf(row()).click();
    };
    commands[`shift+${n}`] = () => {
      if (!row()) return;
      for (const box of [...ticked(), byId("nothing")]) box.checked = false;
      boxOf(row()).checked = true;
      byId("accept").click();
    };
  }
  card.addEventListener("change", ({ target }) => {
    if (target.id === "nothing" && target.checked) for (const box of ticked()) box.checked = false;
    else if (ticked().length) byId("nothing").checked = false;
    showTicks();
  });
  card.addEventListener("submit", (event) => {
    if (event.submitter.id !== "accept" || ticked().length || byId("nothing").checked) return;
    event.preventDefault();
    byId("hint").textContent = "Nothing is ticked. Tick an answer by its number, or press N for none.";
  });
  addEventListener("pageshow", showTicks);
}

function setUpSearch() {
  const [search, found] = [byId("search"), byId("found")];
  let searching;
  const look = async () => {
    const text = search.value.trim();
    const address = `columns/${card.dataset.column}/search?${new URLSearchParams({ text })}`;
    const html = text ? await ask(address) : "";
    if (text !== search.value.trim()) return;
    found.replaceChildren(...parse(html ?? "").body.children);
    found.hidden = !found.children.length;
  };
  const close = () => {
    search.value = "";
    found.replaceChildren();
    found.hidden = true;
  };
  const take = (row) => {
    const box = optionFor(boxOf(row)) ?? boxOf(byId("options").appendChild(row));
    close();
    box.checked = true;
    box.focus();
    box.dispatchEvent(new Event("change", { bubbles: true }));
  };
  search.addEventListener("input", () => (searching = look()));
  search.addEventListener("keydown", async (event) => {
    if (event.key === "Escape") close();
    if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    await searching;
    const first = found.querySelector("[data-row]");
    if (first) (event.key === "Enter" ? take : focusRow)(first);
  });
  found.addEventListener("change", ({ target }) => take(target.closest("[data-row]")));
  found.addEventListener("keydown", (event) => {
    if (event.key === "Escape") close();
    if (event.key !== "Enter") return;
    event.preventDefault();
    take(event.target.closest("[data-row]"));
  });
}

// The card stays, with its note and ticks; only its candidates are ranked again.
async function reject(button) {
  if (document.body.classList.contains("sending")) return;
  document.body.classList.add("sending");
  const body = new URLSearchParams([...new FormData(card), ["rejected", button.value]]);
  const html = await ask("reject", { method: "POST", body });
  document.body.classList.remove("sending");
  if (html === null) return;
  const fresh = parse(html);
  if (fresh.getElementById("card")?.dataset.column !== card.dataset.column) return location.reload();
  const before = all("#options > li").filter((row) => !row.contains(button));
  for (const id of ["options", "rejected", "last"]) byId(id).replaceWith(fresh.getElementById(id));
  card.elements.ticket.value = fresh.getElementById("card").elements.ticket.value;
  for (const box of all("#options input")) box.checked = false;
  for (const row of before.filter((row) => boxOf(row).checked)) {
    const again = optionFor(boxOf(row))?.closest("li");
    if (again) again.replaceWith(row);
    else byId("options").append(row);
  }
  focusRow(byId("options").firstElementChild);
  showTicks();
}

if (byId("accept")) {
  setUpTicking();
  if (byId("search")) setUpSearch();
  byId("options").firstElementChild?.classList.add("current");
  commands.x = () => currentRow()?.querySelector(".reject")?.click();
  card.addEventListener("click", ({ target }) => target.matches(".reject") && reject(target));
  for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) {
    addEventListener(type, () => clock(true), { capture: true, passive: true });
  }
  addEventListener("focus", () => clock(true));
  addEventListener("blur", () => clock(false));
}

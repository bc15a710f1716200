// A column's card or a table's step: ticking, rejecting and the domain rule.
"use strict";

const PICKS = "#options > li > label > input, [name=feed], [name=wide], .option [name=by_domain]";
const boxOf = (row) => row.querySelector("input");
const ticked = () => all(PICKS, card).filter((box) => box.checked);
const isStep = !("column" in card.dataset);

// On a table's step, "by domain" stands for all the event tables, so none can be unticked.
function fixEventTables() {
  const fixed = card.elements.by_domain.checked;
  for (const box of all("[data-event]")) {
    if (fixed && !box.disabled) box.dataset.event = box.checked;
    if (fixed || box.disabled) box.checked = fixed || box.dataset.event === "true";
    box.disabled = fixed;
  }
}

// The button says what Enter saves, since it is always in sight.
function showTicks() {
  if (isStep) fixEventTables();
  else lines().forEach(showLine);
  const picks = ticked().filter((box) => box.name !== "by_domain");
  const only = picks.length === 1 && picks[0].closest("li").querySelector(".meaning")?.textContent;
  const domain = card.elements.by_domain.checked && isStep ? ", by domain" : "";
  const others = byId("namesakes") ? tickedNamesakes().length : 0;
  const some = others ? "Accept" : only ? `Accept: ${only}` : picks.length ? `Accept ${picks.length}${domain}` : "Accept";
  if (byId("namesakes")) byId("all-namesakes").checked = others > 0 && others === namesakeBoxes().length;
  const label = byId("nothing").checked ? "Accept: nothing" : some;
  byId("accept").firstChild.textContent = others ? `${label}, for ${others + 1} columns` : label;
}

function untickAll() {
  if (isStep) {
    card.elements.by_domain.checked = false;
    fixEventTables();
    for (const box of ticked()) box.checked = false;
  } else lines().forEach(untickLine);
}

function tick(box) {
  box.checked = true;
  box.dispatchEvent(new Event("change", { bubbles: true }));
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
      untickAll();
      tick(boxOf(row()));
      byId("accept").click();
    };
  }
  card.addEventListener("change", ({ target }) => {
    if (target.matches(TYPING)) return;
    if (target.matches(".line > label > input")) (target.checked ? tickLine : untickLine)(target.closest(".line"));
    if (target.id === "nothing" && target.checked) untickAll();
    else if (target.checked && target.matches(`${PICKS}, [name=field]`)) byId("nothing").checked = false;
    if (target.name === "by_domain" && !isStep) switchDomainRule();
    byId("hint").textContent = "";
    if (target.id !== "all-namesakes") showTicks();
  });
  card.addEventListener("submit", (event) => {
    if (redrawing) {
      event.preventDefault();
      redrawing.then((done) => done && event.submitter.click());
    } else if (event.submitter.id === "accept" && !ticked().length && !byId("nothing").checked) {
      event.preventDefault();
      byId("hint").textContent = "Nothing is ticked. Tick an answer by its number, or press N for none.";
    }
  });
  addEventListener("pageshow", showTicks);
}

// The request for the lines under the other domain rule, while there is one.
let redrawing = null;

function switchDomainRule() {
  const [rule, body] = [card.elements.by_domain, new URLSearchParams(new FormData(card))];
  closeSearch();
  rule.disabled = byId("options").inert = true;
  redrawing = load(`columns/${card.dataset.column}/lines`, { method: "POST", body }).then((fresh) => {
    redrawing = null;
    rule.disabled = byId("options").inert = false;
    if (!fresh) return void (rule.checked = !rule.checked);
    byId("options").replaceWith(fresh.getElementById("options"));
    byId("options").firstElementChild.classList.add("current");
    card.dispatchEvent(new Event("change"));
    return true;
  });
}

// The card stays, with its note and ticks; only its candidates are ranked again.
async function reject(button) {
  if (sending() || redrawing) return;
  document.body.classList.add("sending");
  closeSearch();
  const fields = fieldRows(button.closest(".line")).map((row) => ["rejected", parseInt(boxOf(row).value)]);
  const fresh = await load("reject", { method: "POST", body: new URLSearchParams([...new FormData(card), ...fields]) });
  document.body.classList.remove("sending");
  if (fresh === null) return;
  // Where others have spoken meanwhile, the new ticket would vouch for what this page never showed.
  const news = (page) => all("#card header :is(.said, [name=column])", page).map((each) => each.outerHTML).join();
  if (news(fresh) !== news(document) || !fresh.getElementById("rejected")) return location.reload();
  const inUse = (line) => isTicked(line) || line.querySelector(".own:not([hidden])");
  const kept = lines().filter((line) => !line.contains(button) && inUse(line));
  const sameRule = fresh.querySelector("[name=by_domain]").checked === card.elements.by_domain.checked;
  for (const id of ["rejected", "last"]) byId(id).replaceWith(fresh.getElementById(id));
  leave();
  card.elements.ticket.value = fresh.getElementById("card").elements.ticket.value;
  if (sameRule) {
    byId("options").replaceWith(fresh.getElementById("options"));
    lines().forEach(untickLine);
    for (const line of kept) {
      if (sameLine(line)) sameLine(line).replaceWith(line);
      else byId("options").append(line);
    }
  } else button.closest(".line").remove();
  focusRow(byId("options").firstElementChild);
  card.dispatchEvent(new Event("change"));
}

if (!isStep) setUpLines();
if (byId("accept")) {
  setUpTicking();
  attend();
  if (!isStep) setUpFinding();
  if (byId("namesakes")) setUpNamesakes();
  const rule = card.elements.by_domain;
  if (!isStep && rule.checked !== rule.defaultChecked) switchDomainRule();
  byId("options").firstElementChild?.classList.add("current");
  const inLine = (control) => () => currentRow()?.closest(".line")?.querySelector(control)?.click();
  Object.assign(commands, { x: inLine(".reject"), f: inLine("[data-fields]") });
  card.addEventListener("click", ({ target }) => target.matches(".reject") && reject(target));
} else if (!isStep) lines().forEach(showLine);

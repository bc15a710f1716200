// A card's lines. A line is a meaning; its tick, group and vocabulary only fill in the boxes of its
// fields, and the server saves what those hold.
"use strict";

const lines = () => all("#options > .line");
const fieldRows = (line) => all(".field", line);
const isTicked = (row) => boxOf(row).checked;
const tickedRows = (line) => fieldRows(line).filter(isTicked);
const boxesOf = (rows, detail) => rows.flatMap((row) => all(`[name^='${detail}.']`, row));
const sharedBox = (line, detail) => line.querySelector(`[data-all=${detail}]`);
const tablesOf = (line) => new Set(tickedRows(line).map((row) => row.dataset.cdmTable));

// The other ticked lines that fill the same output row, and so usually share its group.
const beside = (line) => lines().filter((each) => each !== line && !tablesOf(each).isDisjointFrom(tablesOf(line)));

function fillIn(line, detail, text) {
  for (const box of boxesOf(fieldRows(line), detail)) box.value = text;
}

function tickLine(line, rows = all(".field[data-usual]", line)) {
  const isNew = !tickedRows(line).length && !boxOf(line).defaultChecked;
  for (const row of rows) boxOf(row).checked = true;
  const [other] = beside(line);
  if (isNew && other && !line.dataset.edited) fillIn(line, "group", sharedBox(other, "group").value);
}

function untickLine(line) {
  for (const row of fieldRows(line)) boxOf(row).checked = false;
}

function showFields(line, open) {
  line.querySelector(".single").hidden = !open;
  line.querySelector("[data-fields]").ariaExpanded = open;
}

// Makes the line say what its fields hold.
function showLine(line) {
  const [rows, names] = [tickedRows(line), line.querySelector(".fields code")];
  boxOf(line).checked = rows.length > 0;
  const asUsual = !rows.length || fieldRows(line).every((row) => isTicked(row) === "usual" in row.dataset);
  names.dataset.usual ??= names.textContent;
  names.textContent = asUsual ? names.dataset.usual : rows.map(({ dataset }) => `${dataset.cdmTable}.${dataset.field}`).join(", ");
  for (const box of all("[data-all]", line)) {
    const texts = new Set(boxesOf(rows, box.dataset.all).map((each) => each.value));
    box.hidden = !texts.size;
    box.placeholder = texts.size > 1 ? "Several" : box.title;
    if (box !== document.activeElement) box.value = texts.size === 1 ? [...texts][0] : "";
  }
  // What the line itself cannot show stays in sight.
  const unusual = (row) => row.querySelector("select").value !== row.dataset.kind || all(".own textarea", row).some((box) => box.value);
  const pinned = rows.some(unusual) || all("[data-all][placeholder=Several]", line).length > 0;
  if (pinned) showFields(line, true);
  line.querySelector("[data-fields]").disabled = pinned;
}

// A line's new group also goes to the lines beside it that had the same, unless they were edited.
function lineEdited(box, before) {
  const [line, detail] = [box.closest(".line"), box.dataset.all];
  fillIn(line, detail, box.value);
  if (detail !== "group") return;
  line.dataset.edited = "true";
  const follows = (other) => !other.dataset.edited && other.dataset.meaning !== line.dataset.meaning && sharedBox(other, "group").value === before;
  for (const other of beside(line).filter(follows)) fillIn(other, "group", box.value);
}

// A field's new kind or SQL also goes to the same field of the line's other tables.
function fieldEdited(box, before) {
  const row = box.closest(".field");
  const alike = tickedRows(row.closest(".line")).filter((each) => each.dataset.slot === row.dataset.slot);
  box.dataset.edited = "true";
  for (const same of boxesOf(alike, box.name.split(".")[0])) {
    if (same.dataset.edited || same.value !== before) continue;
    same.value = box.value;
    same.closest(".own")?.removeAttribute("hidden");
  }
}

function setUpLines() {
  let before = "";
  card.addEventListener("focusin", ({ target }) => (before = target.value));
  card.addEventListener("input", ({ target }) => {
    if (target.matches("[data-all]")) lineEdited(target, before);
    else if (target.matches(".field :is(select, .sql)")) fieldEdited(target, before);
    before = target.value;
    if (target.type !== "checkbox") lines().forEach(showLine);
  });
  card.addEventListener("click", ({ target }) => {
    const opener = target.closest("[data-fields]");
    if (opener) showFields(opener.closest(".line"), opener.ariaExpanded !== "true");
    if (!target.matches("[data-adds-note]")) return;
    for (const own of all(".own", target.closest("li"))) own.hidden = false;
    target.closest("li").querySelector(".own textarea").focus();
  });
}

// Saying it once: the list of a column's namesakes follows the answer that is ticked.
"use strict";

const namesakeBoxes = () => all("[name=also]:enabled");
const tickedNamesakes = () => namesakeBoxes().filter((box) => box.checked);
const offered = () => tickedNamesakes().map((box) => box.closest("li").textContent).join();
// The request for a new list, while there is one.
let offering = null;

function renewNamesakes() {
  const body = new URLSearchParams(new FormData(card));
  const request = load(`columns/${card.dataset.column}/namesakes`, { method: "POST", body }).then((fresh) => {
    if (offering !== request) return;
    offering = null;
    if (!fresh) return byId("namesakes").querySelector("ul").replaceChildren();
    const chosen = new Map(all("[name=also]").filter((box) => "chosen" in box.dataset || box.checked !== box.defaultChecked).map((box) => [box.value, box.checked]));
    byId("namesakes").replaceWith(fresh.getElementById("namesakes"));
    for (const box of all("[name=also]").filter((each) => chosen.has(each.value))) {
      box.checked = chosen.get(box.value);
      box.dataset.chosen = "";
    }
    showTicks();
  });
  offering = request;
}

// No column gets an answer that was not on the screen when it was accepted.
async function acceptOnceOffered(button) {
  const before = offered();
  while (offering) await offering;
  if (!offered() || offered() === before) return button.click();
  byId("hint").textContent = "This also answers the ticked columns of the same name. Press Enter to accept.";
}

function setUpNamesakes() {
  for (const type of ["input", "change"]) {
    card.addEventListener(type, ({ target }) => {
      const typed = target.matches(TYPING);
      if (typed === (type === "input") && !target.closest("#namesakes, .question, .confidence")) renewNamesakes();
    });
  }
  card.addEventListener("change", ({ target }) => {
    if (target.id !== "all-namesakes") return;
    for (const box of namesakeBoxes()) box.checked = target.checked;
    showTicks();
  });
  card.addEventListener("submit", (event) => {
    const { submitter } = event;
    if (event.defaultPrevented || submitter.hasAttribute("formaction")) return;
    if (submitter.name === "nothing" && !byId("nothing").checked) tick(byId("nothing"));
    if (!offering) return;
    event.preventDefault();
    acceptOnceOffered(submitter);
  });
  if (!byId("restored").hidden) renewNamesakes();
}

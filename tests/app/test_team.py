"""Two stewards and a lead work through the app's forms in any order, each in two tabs.

What should be saved is read from the page, as a person would read it, and never from the server.
"""

import random
import re
import uuid
from itertools import count

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from omopmap.schema.catalogue import load_cdm
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.events import DOMAINS, slot_of
from omopmap.schema.mapping import Kind, Pair, Status, infer_kind
from omopmap.service.sources import import_pairs
from tests.app.user import User, value_of
from tests.workspaces import Desk, dictionary_of, new_workspace

NAMES = "steward1", "steward2", "lead"
COLUMNS = "patient.born", "patient.sex", "stay.dx1", "stay.dx2", "stay.dx3", "stay.dx1_date"
CODED = Column("survey", "sex", codes=(Code("1", "Female"), Code("2", "Male"), Code("9", "Other")))
"""A last column, which is a look-up from the start. Only its codes are worked on."""
tabs = st.tuples(st.sampled_from(NAMES), st.sampled_from([0, 0, 1]))
# What is ticked and typed on a page depends on the page, so it is drawn from a seed.
hands = st.integers(0, 2**16).map(random.Random)


def words(element):
    return " ".join(element.get_text().split())


def notes_in(text):
    return set(re.findall(r"note-\d+", text))


def noted(field, by_domain, *notes):
    """A pair's notes, and whether it goes by domain, as one text."""
    rule = "by domain" if by_domain and field.split(".")[0] in DOMAINS else ""
    return "\n".join(filter(None, (rule, *notes)))


def ticked_columns(form):
    boxes = form.select("[name=column]")
    return [int(box["value"]) for box in boxes if box["type"] == "hidden" or "checked" in box.attrs]


def on_card(form, nothing):
    """The pairs that a card shows, each as its field, kind, group and note."""
    note = value_of(form.select_one("[name=logic]")).strip()
    if nothing or form.select_one("#nothing[checked]"):
        return {(".", "none", "", note)}
    domain, pairs = form.select_one("[name=by_domain][checked]"), set()
    for row in (box.find_parent("li") for box in form.select("[name=field][checked]")):
        field = words(row.select_one(".name"))
        boxes = (row.select_one(f"[name^='{name}.']") for name in ("kind", "group", "logic"))
        kind, group, own = map(value_of, boxes)
        pairs.add((field, kind, group, noted(field, domain, note, own)))
    return pairs


def fields_in(text):
    """The fields that a line of a list names."""
    if " in " not in text:
        table, names = text.split(".")
        return [f"{table}.{name}" for name in names.split(", ")]
    found = []
    for names, place in (part.split(" in ") for part in text.split("; ")):
        tables = DOMAINS if place == "every event table" else place.split(", ")
        found += [
            ".".join(field.key)
            for field in load_cdm().fields
            if field.table in tables and {field.name, slot_of(field)} & {*names.split(", ")}
        ]
    return found


def in_lines(within, domain, shared=""):
    """The pairs that the meanings in a list or a dispute stand for."""
    pairs = set()
    for line in within.select(".meant"):
        own = line.select_one(".note")
        if not line.select(".fields"):
            pairs.add((".", "none", "", noted(".", False, shared, own.text if own else "")))
            continue
        fields, said = fields_in(words(line.select_one(".fields"))), {}
        for detail in line.select(".detail"):
            place = detail.text.partition(":")[0].partition(" of ")[2]
            for field in fields_in(place) if place else fields:
                said[detail["data-detail"], field] = detail.span.text
        groups = [tag.text[6:] for tag in line.select(".tag") if tag.text.startswith("group ")]
        for field in fields:
            usual = infer_kind(load_cdm().fields[load_cdm().index[tuple(field.split("."))]])
            note = noted(field, domain, shared, own.text if own else said.get(("logic", field)))
            pairs.add((field, said.get(("kind", field), str(usual)), "".join(groups), note))
    return pairs


def in_list(row):
    return in_lines(row, "by domain" in words(row))


def on_side(side):
    shared = side.select_one(".answer > li.note")
    return in_lines(side, "by the code's domain" in side.text, shared.text if shared else "")


def on_code(row):
    """The answer that a card shows for a code, in the shape of a column's pairs."""
    note = value_of(row.select_one("textarea")).strip()
    picks = (box["value"].partition(":")[2] for box in row.select("[name=pick][checked]"))
    return {(pick.replace("none", "0"), "code", "", note) for pick in picks}


def on_code_side(side):
    """The same of one side of a dispute."""
    concept, note = side.select_one(".concept small"), side.select_one(".note")
    return {(concept.text.split()[0] if concept else "0", "code", "", note.text if note else "")}


class Team(RuleBasedStateMachine):
    def __init__(self, workspace, seen):
        super().__init__()
        self.desk = Desk(workspace, uuid.uuid4().hex)
        self.desk.load(Dictionary((*dictionary_of(COLUMNS).tables, Table("survey", (CODED,)))))
        review = self.desk.review
        lookup = Pair(*CODED.key, "person", "gender_concept_id", Status.REVIEWED, Kind.LOOKUP)
        import_pairs(workspace, review.source, review.ledger.items.version, [lookup], "lead")
        book = review.ledger.items.codes
        self.codes = {code.code: book.find(len(COLUMNS), code.code) for code in CODED.codes}
        self.users = {name: User(workspace, name, self.desk.name) for name in NAMES}
        self.screens = {}
        """The page in each tab. It goes stale as the others work."""
        self.dealt = {}
        """The card in each tab that the app chose, with the columns or table that it is for."""
        self.read = {name: set() for name in NAMES}
        """The notes that each person has had on a page that they sent."""
        self.numbers, self.seen = count(), seen
        self.last = None

    @property
    def items(self):
        return [*range(len(COLUMNS)), *self.codes.values()]

    def decided(self):
        """The rows that people are behind, with who, by the position of the column or code."""
        rows, draft = {i: set() for i in self.items}, self.desk.draft
        for v in draft.values:
            said = str(v.concept_id), "code", "", v.comment
            rows[self.codes[v.code]].add((said, v.decided_by.replace(" (in bulk)", ""), v.status))
        for at, verdict in self.desk.review.ledger.codes.items():
            assert not (verdict.disputed and rows[at])
            for side in verdict.answers if verdict.disputed else ():
                said = ((t.name or "0", "code", "", t.logic) for t in side.targets)
                rows[at] |= {(each, side.steward.name, "disputed") for each in said}
        for p in draft.pairs:
            if p.status in ("reviewed", "disputed") and p.source_column and p.source != CODED.key:
                note = noted(p.target_table, p.by_domain, p.logic)
                by = p.decided_by.replace(" (in bulk)", "")
                row = (".".join(p.target), str(p.kind), p.group, note), by, p.status
                rows[COLUMNS.index(".".join(p.source))].add(row)
        return rows

    def show(self, tab, page, dealt=False):
        if tab in self.screens and (left := self.screens[tab].html.select_one("#card input")):
            self.users[tab[0]].post("leave", ticket=left["value"])  # As the page's script does.
        self.screens[tab] = page
        self.dealt.pop(tab, None)
        if dealt and (form := page.html.select_one("#card")):
            self.dealt[tab] = set(ticked_columns(form)) or {page.title}
        return page

    def page(self, tab, hand, selector, address):
        """The tab's page where it is of the right kind, however old; or else a new one."""
        page = self.screens.get(tab)
        if page and page.html.select(selector) and hand.random() < 0.8:
            return page
        return self.show(tab, self.users[tab[0]].open(address))

    def send(self, tab, what, button, nth=0, *, expected, touched=()):
        """Press a button. `expected` has the pairs that the page showed for each column."""
        page, before = self.screens[tab], self.decided()
        reply = page.press(button, nth)
        after = self.decided()
        self.seen.add((what, reply.status))
        if reply.status != 200:
            assert reply.status in (400, 409)
            assert after == before
            boxes = page.html.select("#card [name=logic], #codes textarea")
            assert notes_in(" ".join(map(value_of, boxes))) <= notes_in(reply.text)
            return None
        self.read[tab[0]] |= notes_in(str(page.html))
        for i in before:
            for pair, by, _ in after[i]:
                assert all(notes_in(pair[3]) <= self.read[name] for name in by.split(", "))
            if i in expected:
                own = {pair for pair, by, _ in after[i] if tab[0] in by.split(", ")}
                number = re.sub(r"\D", "", COLUMNS[i]) if i < len(COLUMNS) else ""
                assert own == {(f, k, g.replace("{n}", number), n) for f, k, g, n in expected[i]}
            elif i not in touched:
                assert after[i] == before[i]
            gone = notes_in(str(before[i])) - notes_in(str(after[i]))
            assert what == "undo" or gone <= notes_in(page.response.text)
        last, self.last = self.last, (tab, before)
        self.show(tab, reply, dealt=reply.response.url.path.endswith("next") or what == "undo")
        return last, after

    @rule(tab=tabs)
    def take_next(self, tab):
        self.show(tab, self.users[tab[0]].open("next"), dealt=True)

    @rule(tab=tabs, column=st.sampled_from(range(len(COLUMNS))))
    def open_card(self, tab, column):
        self.show(tab, self.users[tab[0]].open(f"columns/{column}"))

    @rule(tab=tabs, hand=hands)
    def answer(self, tab, hand):
        address = f"columns/{hand.choice([0, 0, 2, 3, 5])}"
        form = self.page(tab, hand, "#card[data-column]", address).html.select_one("#card")
        for box in form.select("[data-usual] [name=field], [name=by_domain], .members input"):
            if hand.random() < 0.15:
                box.attrs.pop("checked") if "checked" in box.attrs else box.attrs.update(checked="")
        for box in form.select("[name=logic], [data-usual] [name^=logic]"):
            if hand.random() < (0.5 if box["name"] == "logic" else 0.1):
                box.string = hand.choice(
                    ["", f"note-{next(self.numbers)}", f"note-{next(self.numbers)}"]
                )
        for box in form.select("[data-usual] [name^=group]"):
            if hand.random() < 0.15:
                box["value"] = hand.choice(["", "g", "g{n}" if form.select(".members") else "h"])
        for option in hand.sample(form.select("[data-usual] option"), hand.choice([0, 1])):
            for each in option.parent.select("option"):
                each.attrs.pop("selected", None)
            option["selected"] = ""
        nothing, columns = hand.random() < 0.15, ticked_columns(form)
        what = (
            "series" if form.select(".members") else "change" if form.select(".said") else "answer"
        )
        expected = dict.fromkeys(columns, on_card(form, nothing))
        if self.send(tab, what, "Maps to nothing" if nothing else "Accept", expected=expected):
            self.seen.update(
                ("domain", 200) for *_, note in on_card(form, nothing) if "domain" in note
            )

    @rule(tab=tabs, hand=hands, button=st.sampled_from(["Accept"] * 3 + ["Approve", "Reopen"]))
    def answer_codes(self, tab, hand, button):
        page, expected = self.page(tab, hand, "#codes", f"codes/{self.codes['1']}"), {}
        if not any(label.startswith(button) for label in page.texts("#card button")):
            button = "Accept"
        for row in page.html.select(".code"):
            tick, is_open = row.select_one("[name=code]"), row.select("[name=open]")
            if hand.random() < 0.4:
                for box in row.select("[name=pick]"):
                    box.attrs.pop("checked", None)
                hand.choice(row.select("[name=pick]"))["checked"] = tick["checked"] = ""
                row.textarea.string = hand.choice(["", f"note-{next(self.numbers)}"])
            ticked, at = "checked" in tick.attrs, int(tick["value"])
            if button == "Reopen":
                expected |= {at: set()} if ticked and not is_open else {}
            elif ticked or (button == "Approve" and is_open and on_code(row)):
                expected[at] = on_code(row)
        self.send(tab, f"codes {button}", button, expected=expected)

    @rule(tab=tabs, hand=hands)
    def reopen(self, tab, hand):
        page = self.page(tab, hand, "#card[data-column]", f"columns/{hand.choice([0, 2])}")
        if "Reopen" in page.texts("#card button"):
            ticked = ticked_columns(page.html.select_one("#card"))
            self.send(tab, "reopen", "Reopen", expected={i: set() for i in ticked})

    @rule(tab=tabs, hand=hands, none=st.booleans())
    def step(self, tab, hand, none):
        page = self.page(tab, hand, "#card [name=table]", f"tables/{hand.choice([0, 1, 1])}")
        page.html.select_one("[name=by_domain]")["checked"] = ""
        page.html.select_one("#nothing").attrs.pop("checked", None)
        before = self.decided()
        kept = {COLUMNS.index(f"{page.title}.{name}") for name in page.texts("#answered code")}
        # A change of the table's answer also gives back the columns that "feeds none" had settled.
        touched = [i for i, name in enumerate(COLUMNS) if name.startswith(page.title)]
        if self.send(tab, "step", "Feeds none" if none else "Accept", expected={}, touched=touched):
            after = self.decided()
            assert notes_in(str(before)) == notes_in(str(after))
            assert all(
                {row[0] for row in before[i]} - {(".", "none", "", "")}
                <= {row[0] for row in after[i]}
                for i in kept
            )

    @rule(
        tab=tabs, hand=hands, button=st.sampled_from(["Accept as shown"] * 3 + ["Map to nothing"])
    )
    def bulk(self, tab, hand, button):
        page, expected = self.page(tab, hand, "#bulk", "columns"), {}
        for i, row in enumerate(page.html.select("#bulk tbody tr")[: len(COLUMNS)]):
            row.input.attrs.pop("checked", None)
            if hand.random() < 0.4:
                row.input["checked"] = ""
                if button == "Map to nothing":
                    expected[i] = {(".", "none", "", "")}
                elif row.select(".pair:not(.disputed)"):
                    expected[i] = in_list(row)
        self.send(tab, "bulk", button, expected=expected)

    @rule(tab=st.tuples(st.just("lead"), st.sampled_from([0, 1])), hand=hands)
    def settle(self, tab, hand):
        buttons = self.page(tab, hand, ".dispute", "disputes").html.select(".side button")
        if buttons:
            nth = hand.randrange(len(buttons))
            form, side = buttons[nth].find_parent("form"), buttons[nth].parent
            columns = [int(box["value"]) for box in form.select("[name=position]")]
            scope = form.select_one("[name=scope]")["value"]
            if scope == "code":
                self.send(
                    tab, "code dispute", "Take", nth, expected={columns[0]: on_code_side(side)}
                )
            elif scope == "table":
                self.send(tab, "dispute", "Take", nth, expected={}, touched=range(len(COLUMNS)))
            else:
                self.send(
                    tab, "dispute", "Take", nth, expected=dict.fromkeys(columns, on_side(side))
                )

    @rule(tab=tabs)
    def undo(self, tab):
        if tab in self.screens and self.screens[tab].html.select("#last button"):
            by_hand = not self.screens[tab].html.select("#last [name=back][value=next]")
            fresh = self.last and self.last[0] == tab and self.screens[tab].response.history
            sent = self.send(tab, "undo", "Undo", expected={}, touched=self.items)
            (_, earlier), after = sent[0] or (None, None), sent[1]
            assert not fresh or after == earlier
            self.last = None
            if by_hand:
                self.dealt.pop(tab, None)

    @invariant()
    def no_card_is_dealt_to_two_people(self):
        for tab, cards in self.dealt.items():
            others = [own for other, own in self.dealt.items() if other[0] != tab[0]]
            assert not any(cards & own for own in others)


def test_the_draft_is_what_each_page_showed_whoever_does_what(tmp_path):
    workspace, seen = new_workspace(tmp_path, second_opinions=0.5), set()
    # Shrinking a failure would take many minutes.
    budget = settings(max_examples=12, stateful_step_count=40, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Team(workspace, seen), settings=budget)
    kinds = "answer", "change", "series", "domain", "bulk", "dispute", "undo", "reopen", "step"
    kinds += "codes Accept", "codes Approve", "codes Reopen", "code dispute"
    assert {(kind, 200) for kind in kinds} <= seen
    assert any(status == 409 for _, status in seen), "no stale page was refused"

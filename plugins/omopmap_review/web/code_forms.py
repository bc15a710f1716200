"""The forms of a card of codes, and of the box that adds codes to a column."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from omopmap.review.answers import clean_text
from omopmap.review.requests import ReviewError
from omopmap.schema.codes import Code, Concept
from omopmap.schema.decision import BARE_ROW, NO_ROW, NOTHING, Answer, Target
from omopmap_review.web.forms import MALFORMED, Posted

_PICK = re.compile(r"([0-9]{1,30}):([0-9]{1,10}(?::\w+)?|none|row|no-row)")
_NAMING = re.compile(r"\s+=|\t|(?<=\w)=")
"""What stands between a code and its name. A code may itself be <= or =."""
_WITHOUT_CONCEPT = {"none": NOTHING, "row": BARE_ROW, "no-row": NO_ROW}


class CodeAnswers(Posted, frozen=True):
    """The form that a card of codes posts. A code's note is `logic.POSITION`."""

    code: tuple[int, ...] = ()
    """The ticked codes."""
    open: tuple[int, ...] = ()
    """The codes that the page showed as open."""
    pick: tuple[str, ...] = ()
    """What is selected, as `POSITION:` and then `ID`, `ID:FIELD`, `none`, `row` or `no-row`."""
    bulk: bool = False
    """Whether the open codes that are not ticked are approved too, as they were shown."""

    def picks(self) -> dict[int, list[str]]:
        """What is selected for each code that is being saved."""
        found = defaultdict(list)
        for text in self.pick:
            if not (parts := _PICK.fullmatch(text)):
                raise ReviewError(MALFORMED)
            found[int(parts[1])].append(parts[2])
        approved = [at for at in self.open if self.bulk and at in found]
        return {at: found[at] for at in (*self.code, *approved)}

    def concept_ids(self) -> set[int]:
        picks = {pick for own in self.picks().values() for pick in own}
        return {int(pick.partition(":")[0]) for pick in picks.difference(_WITHOUT_CONCEPT)}

    def answers(self, concepts: Mapping[int, Concept]) -> dict[int, Answer]:
        """Each code's answer. `concepts` has all of `concept_ids`."""
        found = {}
        for at, own in self.picks().items():
            note = clean_text(self.box(f"logic.{at}"))
            targets = (_target(pick, concepts) for pick in own)
            found[at] = Answer(frozenset(replace(target, logic=note) for target in targets))
        return found


def _target(pick: str, concepts: Mapping[int, Concept]) -> Target:
    id, _, field = pick.partition(":")
    return _WITHOUT_CONCEPT.get(pick) or replace(Target.of(concepts[int(id)]), group=field)


class TypedCodes(Posted, frozen=True):
    """Codes that a steward types for a column, a line each, as `M` or `M = male`."""

    column: int
    text: str = ""

    def codes(self) -> tuple[Code, ...]:
        lines = (_NAMING.split(line, maxsplit=1) for line in clean_text(self.text).splitlines())
        found = tuple(
            Code(code.strip(), "".join(name).strip()) for code, *name in lines if code.strip()
        )
        if not found:
            raise ReviewError("Type a code on each line, such as M = male.")
        return found

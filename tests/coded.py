"""A REDCap project under review, with the example vocabulary, and shorthand for its codes."""

import shutil
from dataclasses import dataclass, replace

from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.mapping import read_mapping
from omopmap.review.codes.answers import decide_codes
from omopmap.review.codes.lists import code_lists
from omopmap.review.codes.states import code_states
from omopmap.schema.codes import Code
from omopmap.schema.decision import NOTHING, Answer, Target
from omopmap.service.concepts import chosen_concepts
from omopmap.service.shortlists import guesses_for
from omopmap.service.sources import import_pairs
from omopmap.store.codes import add_codes
from omopmap.vocabulary import open_vocabulary
from tests.conftest import ROOT
from tests.workspaces import ONE, Desk, new_workspace

PROJECT, VOCABULARY = ROOT / "tests/building/invented/redcap", ROOT / "examples/vocabulary"
MALE, FEMALE, KILOGRAMS, WEIGHT = 8507, 8532, 9529, 3025315
PRESSURE, DIABETES, ASTHMA, SMOKES = 2000000101, 2000000102, 2000000104, 2000000201
LISINOPRIL, METFORMIN = 2000000401, 2000000402


def project_dictionary():
    return read_dictionary([PROJECT / "dictionary.csv"]).dictionary


def project(home, vocabulary=VOCABULARY, but=()):
    """The project in a new workspace, with every column mapped `but` those named."""
    open_vocabulary(vocabulary)
    return CodeDesk(new_workspace(home, vocabulary=vocabulary)).mapped_as_given(but)


def retiring(folder, old, new):
    """A copy of the example vocabulary in which concept `old` is retired, and maps to `new`."""
    shutil.copytree(VOCABULARY, folder)
    rows = [line.split("\t") for line in (folder / "CONCEPT.csv").read_text().splitlines()]
    rows = [[*r[:5], "", r[6], r[7], "20240101", "U"] if r[0] == str(old) else r for r in rows]
    (folder / "CONCEPT.csv").write_text("".join("\t".join(row) + "\n" for row in rows))
    links = (folder / "CONCEPT_RELATIONSHIP.csv").read_text().splitlines()
    links = [line for line in links if str(old) not in line]
    links.append(f"{old}\t{new}\tMaps to\t20240101\t20991231\t")
    (folder / "CONCEPT_RELATIONSHIP.csv").write_text("\n".join(links) + "\n")
    return folder


@dataclass
class CodeDesk(Desk):
    """A code is spoken of as `table.column=code`. `=` alone is the column, and `=unit` its unit."""

    def mapped_as_given(self, but=()):
        review = self.load(project_dictionary()).review
        pairs = read_mapping(PROJECT / "mapping.csv", review.dictionary, review.cdm)
        own = [pair for pair in pairs if pair.source_column and pair.source_column not in but]
        import_pairs(self.workspace, review.source, review.ledger.items.version, own, "lead")
        return self

    def code(self, name):
        column, _, text = name.partition("=")
        book, unit = self.review.ledger.items.codes, text == "unit"
        return book.find(self.column(column), "" if unit else text, unit=unit)

    def state(self, name):
        at = self.code(name)
        return code_states(self.review, code_lists(self.review)[at])[at]

    def give(self, name, *chosen, by=ONE, page=None, note="", bulk=False, **effort):
        """Answer a code with concept ids or a target; with neither, as having no concept."""
        review, at = self.review, self.code(name)
        concepts = chosen_concepts(self.workspace, [c for c in chosen if isinstance(c, int)])
        targets = [Target.of(concepts[c]) if c in concepts else c for c in chosen] or [NOTHING]
        answers = {at: Answer(frozenset(replace(target, logic=note) for target in targets))}
        guesses = guesses_for(self.workspace, review, code_lists(review)[at], [at], [at])
        request = self.request(by, page, **effort)
        self.do(decide_codes, review, request, answers, guesses, bulk=[at] * bulk)

    def lengthen(self, count):
        """Add `count` medicines. The nth has n rows."""
        names = "Amoxicillin capsule", "Salbutamol inhaler", "Metformin tablet"
        codes = [Code(f"D{n}", names[n % 3], frequency=n) for n in range(1, count + 1)]
        add_codes(self.workspace, self.review.source, {("medicine", "drug"): codes})

    @property
    def values(self):
        """The draft's concept ids by code."""
        found = {}
        for row in self.draft.values:
            text = row.code or ("unit" if row.field == "unit" else "")
            found.setdefault(f"{'.'.join(row.source)}={text}", set()).add(row.concept_id)
        return found

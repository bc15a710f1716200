"""Whether a model reads a source's structure, and whether its reasons name what drove a guess.

    python benchmarks/matcher_structure.py [MODEL]

It alters the invented sources that no network trains on. The hidden names and the audit
columns are made here, apart from training's augmentation.
"""

import re
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np

from omopmap.matching.cues import cue_of
from omopmap.matching.lexicon import split_name
from omopmap.matching.matcher import Matcher
from omopmap.matching.roles import ROLES, role_of
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Column, Dictionary
from omopmap.training.evaluation.measures import in_mapping
from omopmap.training.sources import choose, invented_sources

CDM = load_cdm()
AUDIT = {
    "that training has too": [
        "creator:int date_created:datetime changed_by:int date_changed:datetime voided:bool "
        "date_voided:datetime void_reason:text uuid:text",
        "CreatedOn:datetime CreatedBy:text ModifiedOn:datetime ModifiedBy:text RowVersion:int",
        "etl_load_dt:date etl_batch_id:int last_upd_ts:timestamp src_file_nm:text",
    ],
    "that training lacks": [
        "amended_on:datetime amended_by:int purged_on:datetime purge_note:text",
        "ingested_at:timestamp refreshed_at:timestamp pipeline_run:int replica_no:int",
        "SavedWhen:datetime SavedWho:text SupersededDate:date Terminal:text",
    ],
}


def rewritten(dictionary, change):
    """The dictionary with `change` applied to each table's columns."""
    return Dictionary(tuple(replace(t, columns=tuple(change(t))) for t in dictionary.tables))


def is_person_key(source, column):
    return any(name == "person_id" for _, name in source.answers.get(column.key, ()))


def person_key_first(matcher, source, random, *, declared):
    """For each person key, once its name is meaningless: whether a person key is ranked first."""
    columns = source.dictionary.columns
    keys = {c.name for c in columns if is_person_key(source, c)}
    names = {key: "".join(random.sample("bcdfghjklmnpqrstvwxz", 4)) for key in sorted(keys)}
    people = [c for c in columns if ("person", "person_id") in source.answers.get(c.key, ())]

    def hide(column):
        if column.name not in names:
            return column
        hidden = replace(column, name=names[column.name], description="")
        if not (declared and people):
            return hidden
        own = column.table == people[0].table
        return replace(hidden, primary_key=own, references="" if own else people[0].table)

    best = matcher.score(rewritten(source.dictionary, lambda t: map(hide, t.columns)), CDM).best(1)
    return [
        ROLES[role_of(CDM.fields[j])] == "person key"
        for column, (j,) in zip(columns, best, strict=True)
        if is_person_key(source, column)
    ]


def audit_proposed(matcher, source, suite):
    """For each audit column, added to every table: whether it is proposed for any field."""
    audit = dict(entry.split(":") for entry in suite.split())

    def audited(table):
        own = [column for column in table.columns if column.name not in audit]
        return [*own, *(Column(table.name, *entry) for entry in audit.items())]

    dictionary = rewritten(source.dictionary, audited)
    proposed = in_mapping(matcher.score(dictionary, CDM)).any(axis=1)
    return proposed[[column.name in audit for column in dictionary.columns]]


def without_words(column, words):
    def kept(text):
        return [word for word in split_name(text) if word not in words]

    name, description = "_".join(kept(column.name)) or "x", " ".join(kept(column.description))
    return replace(column, name=name, description=description)


def falls_without_words(matcher, source, random):
    """For proposed columns: how far the first field's probability falls, as a share, without the
    words that its reason names, and without as many of the column's other words."""
    scores, dictionary = matcher.score(source.dictionary, CDM), source.dictionary
    first, cases = scores.best(1)[:, 0], {}
    proposed = list(np.flatnonzero(in_mapping(scores).any(axis=1)))
    for i in random.sample(proposed, min(len(proposed), 12)):
        column = dictionary.columns[i]
        named = cue_of(scores, i, role_of(CDM.fields[first[i]])).words[:2]
        words = split_name(f"{column.name} {column.description}")
        others = sorted({word for word in words if re.match(r"\D{3}", word)} - set(named))
        if 0 < len(named) <= len(others):
            cases[i] = named, random.sample(others, len(named))

    def fall(i, words):
        column = dictionary.columns[i]
        changed = rewritten(
            dictionary, lambda t: (without_words(c, words) if c is column else c for c in t.columns)
        )
        at = i, first[i]
        return 1 - matcher.score(changed, CDM).probability[at] / scores.probability[at]

    return [[fall(i, words) for words in both] for i, both in cases.items()]


def report(title, outcomes):
    outcomes = np.concatenate(outcomes)
    print(f"{title}: {outcomes.mean():.1%} of {len(outcomes)}")


def main(matcher):
    sources, random = choose(invented_sources(), ["validation", "reserved"]), Random(0)
    for declared in False, True:
        hits = [person_key_first(matcher, s, random, declared=declared) for s in sources * 3]
        report(f"Person key first, with meaningless {'declared ' * declared}keys", hits)
    for kind, suites in AUDIT.items():
        proposed = [audit_proposed(matcher, s, suites[n % 3]) for n, s in enumerate(sources)]
        report(f"Audit columns proposed, in words {kind}", proposed)
    falls = np.array([f for s in sources for f in falls_without_words(matcher, s, random)])
    named, others = falls.mean(axis=0)
    print(f"In {len(falls)} guesses, the probability falls by {named:.0%} without the named words,")
    print(f"and by {others:.0%} without as many others.")


if __name__ == "__main__":
    main(Matcher(*map(Path, sys.argv[1:])))

from collections import Counter

from omopmap.schema.catalogue import load_cdm
from omopmap.training.labels import nothing_labels, pair_labels
from omopmap.training.sources import (
    INVENTED,
    Split,
    choose,
    corpus_sources,
    invented_sources,
    split_of,
)


def test_every_invented_source_is_listed_and_labelled_with_real_fields():
    sources = invented_sources()
    assert {s.name for s in sources} | {"index"} == {file.stem for file in INVENTED.glob("*.csv")}
    assert all(len(source.answers) == len(source.dictionary.columns) for source in sources)
    splits = Counter(map(split_of, sources))
    assert (splits[Split.RESERVED], splits[Split.VALIDATION], splits[Split.TEST]) == (6, 11, 0)
    assert splits[Split.TRAIN] >= 80


def test_our_test_split_is_the_corpus_own(data):
    lines = [line.split(",") for line in (data / "corpus" / "index.csv").read_text().splitlines()]
    sources = corpus_sources(data / "corpus")
    assert [s.name for s in choose(sources, ["test"])] == [
        n for n, _, s, *_ in lines if s == "test"
    ]
    held = [name for name, _, split, *_ in lines if split.startswith("test")]
    assert [source.name for source in sources if split_of(source) is Split.TEST] == held


def test_uncertain_columns_are_neither_mapped_nor_unmapped(data):
    (source,) = choose(corpus_sources(data / "corpus"), ["optum_ehr"])
    nothing = nothing_labels(pair_labels(source, load_cdm()))
    assert Counter(nothing.tolist()) == {0: 146, -1: 10, 1: 137}

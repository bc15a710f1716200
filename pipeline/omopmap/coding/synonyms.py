"""What hospitals call common concepts: the model-written lists in `local_names/`.

`## Domain: topic` starts a list. Each line has a concept's name and then its local names, with `|`
between them. A local name may end in `@` and a context.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from omopmap.vocabulary import split_words

LOCAL_NAMES = Path(__file__).with_name("local_names")
_SPECIMEN_AND_METHOD = re.compile(r" \[.*| (in|by) [A-Z].*| --.*")
_MOST_MEANINGS = 2


class LocalName(NamedTuple):
    name: str
    context: str
    concept: str
    """The name of the concept that it means."""
    domain: str
    topic: str


def local_names() -> Iterator[LocalName]:
    """Every local name, list by list."""
    for file in sorted(LOCAL_NAMES.glob("*.txt")):
        for section in file.read_text("utf-8").split("## ")[1:]:
            topic, *lines = section.strip().splitlines()
            for concept, *texts in (line.split(" | ") for line in lines):
                for name, _, context in (text.partition(" @ ") for text in texts):
                    yield LocalName(name, context, concept, topic.partition(":")[0], topic)


def synonyms(names: Iterable[LocalName]) -> dict[str, str]:
    """What each local name means, by its words. One with many meanings is left out.

    An answer is left out too, since "never" means nothing without its question.

    >>> synonyms([LocalName("K+", "serum", "Potassium [Moles/volume] in Serum", "Measurement", "")])
    {'k': 'potassium'}
    """
    meanings: dict[str, dict[str, None]] = defaultdict(dict)
    for each in names:
        if (each.domain == "Measurement" or not each.context) and split_words(each.name):
            meaning = _SPECIMEN_AND_METHOD.sub("", each.concept).lower()
            meanings[" ".join(split_words(each.name))][meaning] = None
    return {name: ", ".join(own) for name, own in meanings.items() if len(own) <= _MOST_MEANINGS}

"""Why a concept is offered for a code, in a line."""

from omopmap.coding.texts import CodeText
from omopmap.schema.codes import Concept
from omopmap.vocabulary import split_words

_MOST_WORDS = 4


def explain(text: CodeText, concept: Concept, name: str, lender: str, habitual: bool) -> str:
    """Give the evidence that links a code to a concept, which was found under `name`.

    `lender` is a like code that was given this concept, if there is one.

    >>> concept = Concept(1, "Leukocytes in Urine", "Measurement", "LOINC", "Lab Test", "1")
    >>> text = CodeText("WBC", "urine", (("wbc", "leukocytes"),))
    >>> explain(text, concept, concept.name, "", False)
    'wbc is leukocytes. Both say: urine.'
    """
    theirs = split_words(name)
    own = dict.fromkeys(split_words(f"{text.name} {text.context}"))
    shared = [word for word in own if word in theirs and len(word) > 2][:_MOST_WORDS]
    same = split_words(text.name) == theirs
    parts = [
        f"Chosen for “{lender}”." if lender else "",
        f"Also named “{name}”." if name != concept.name else "",
        "The same name." if same else "",
        *(
            f"{short} is {meaning}."
            for short, meaning in text.meanings
            if not same and set(split_words(meaning)) <= set(theirs)
        ),
        f"Both say: {', '.join(shared)}." if shared and not same else "",
        "Of the kind that this list's answers favour." if habitual else "",
    ]
    return " ".join(filter(None, parts)) or "No word in common; the encoder finds them related."

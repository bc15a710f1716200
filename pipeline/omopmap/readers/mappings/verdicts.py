"""Finding a column of verdicts that is not headed `status`.

To pass over such a column would turn its rejected rows and its guesses into decisions.
"""

import re
from collections.abc import Container, Iterable, Iterator

from omopmap.readers.sheets.grid import MISSING, Row
from omopmap.readers.sheets.header_words import meanings, plain

_VERDICT = re.compile(
    r"""(not|un|dis|in|non|nicht|niet|no|nao|to(be)?|needs?|under|in|for)?(
    review(ed)?|propos(ed|al|ee?)|suggest(ed|ion)|auto|disputed?|reject(ed)?|approv(ed?|al)|
    accept(ed|ee?)?|agreed?|confirm(ed|ee?)?|declined?|denied|refus(ed|ee?)|verified|validated|
    checked|correct|right|wrong|valid|pending|draft|final|done|todo|tbd|maybe|unsure|keep|drop|
    discard(ed)?|excluded?|included?|ignored?|removed?|signedoff|completed?|progress|n?ok|okay|
    pass(ed)?|fail(ed)?|lgtm|(looks|seems|all)?(good|bad|fine|ok|right)|
    (looks|seems)?(wrong|incorrect)(field|table|target|mapping)?|
    approuvee?|validee?|rejetee?|attente|enattente|
    abgelehnt|angenommen|akzeptiert|bestatigt|freigegeben|genehmigt|gepruft|offen|vorgeschlagen|
    verworfen|afgekeurd|afgewezen|goedgekeurd|akkoord|voorgesteld|
    (aprobad|aprovad|aceptad|rechazad|rejeitad|revisad|propuest|propost)[oa]|pendi?ente|
    (approvat|accettat|rifiutat|respint)[oa]|godkand|godkendt|godkjent|avvisad|afvist|avvist|
    承認済?み?|未?確認済?み?|却下|不?採用|保留|批准|拒绝|通过|승인|거부|반려
    )""",
    re.VERBOSE,
)
_REFUSAL = re.compile("rej|rech|refus|declin|denied|wrong|fail|incorrect|not|abgelehnt|afge|却下")
"""Matches the start of a negative verdict, which counts even among other text."""
_YES_OR_NO = {
    *("yes", "no", "y", "n", "x", "true", "false"),
    *("ja", "nein", "nee", "nej", "oui", "non", "si", "sim", "nao"),
}
_TICKS = set("✓✔☑✅✗✘❌☒")
_HEADER = re.compile(
    r".*(status|statut|estado|stato|state|etat|decision|verdict|entscheidung|besluit|状態|状态)"
    r"|qa|qc|review.*(says|result|outcome|opinion)"
)
_DESCRIBING = {"description", "label", "type", "format", "table", "column", "example", "value"}
_FLAGGING = {"detail", "key", "primary", "foreign"}
"""Header words that mark a yes-or-no property of a column or a field, such as "Required"."""
_TENTATIVE = re.compile(
    r"propos|suggest|candidat|guess|predict|possibl|alternat|reject|draft|tentativ|maybe|"
    r"obsolete|deprecat|supersed|archiv|backup|do not use|\b(old|previous|former|auto|wrong)\b"
)


def is_tentative(title: str) -> bool:
    """Whether a header or a sheet's name says that what it holds is not decided, or not current."""
    return _TENTATIVE.search(title.casefold().replace("_", " ")) is not None


def verdict_rows(
    header: Row, rows: Iterable[Row], unread: Iterable[int], ignored: Container[int] = ()
) -> Iterator[tuple[int, int]]:
    """Yield each position among `unread` that holds verdicts, with a row that has one.

    In a column that the user `ignored`, yes and no are no verdicts, unless its header says so.
    """
    body = [row for row in rows if row.filled != header.filled]
    for position in unread:
        title = header.at(position)
        filled = [row for row in body if row.at(position) not in {"", *MISSING}]
        if _HEADER.fullmatch(plain(title)) or _VERDICT.fullmatch(plain(title)):
            found = filled
        elif (words := meanings(title)) & _DESCRIBING and "other" not in words:
            continue
        else:
            flag = position in ignored or bool(words & (_FLAGGING | _DESCRIBING))
            found = [row for row in filled if _is_verdict(row.at(position), flag)]
        refusals = [row for row in found if _REFUSAL.match(plain(row.at(position)))]
        if refusals or (found and 2 * len(found) >= len(filled)):
            yield position, (refusals or found)[0].number


def _is_verdict(cell: str, flag: bool) -> bool:
    """Whether a cell starts with a verdict. Yes and no do not count in a `flag` column."""
    word = plain(re.split(r"[,;:.(]| [-\u2013]", cell[:80])[0])
    return bool(_VERDICT.fullmatch(word)) or (
        not flag and (word in _YES_OR_NO or cell[0] in _TICKS)
    )

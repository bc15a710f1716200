"""Histories whose outcomes are known in whole or in part."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from omopmap_models.powarematch.features import DecisionKind, Evidence, Floats

FOLDS = 3


@dataclass(frozen=True)
class LabelledHistory:
    """One steward's decisions on one source, in order."""

    decisions: tuple[Evidence, ...]
    right: tuple[bool | None, ...]
    """What an adjudication or a check question showed; None where neither did."""
    reference_size: int | None = None
    """How many pairs the source's signed mapping has, if it has one."""
    signed: tuple[bool | None, ...] | None = None
    """Whether the signed mapping holds each decision's pair. Where absent, `right` says so."""

    def targets(self) -> Floats:
        """Return (decisions, 3) targets: `Pr`, then `P` and `F` of the earlier accepts, or NaN.

        A decision whose check outcome is among the inputs gets no `Pr`, as the network could copy
        it.
        """
        targets = np.full((len(self.decisions), 3), np.nan, np.float32)
        right = np.array(self.right, np.float32)
        targets[:, 0] = np.where([d.check is None for d in self.decisions], right, np.nan)
        if self.reference_size is not None:
            accepts = np.array([d.verdict == DecisionKind.ACCEPT for d in self.decisions])
            hits = np.where(accepts, np.array(self.signed or self.right, np.float32), 0)
            size, found = (np.append(0, np.cumsum(counts)[:-1]) for counts in (accepts, hits))
            targets[:, 1] = found / np.maximum(size, 1)
            targets[:, 2] = 2 * found / np.maximum(size + self.reference_size, 1)
        return targets

    def folds(self) -> Iterator[Self]:
        """Copies that between them make each known outcome a target once.

        Each hides a part of the check questions' outcomes from the network, to be scored on those.
        """
        cards = np.cumsum([d.check is not None and not d.further for d in self.decisions])
        fold_of = np.where([d.check is None for d in self.decisions], 0, cards % FOLDS)
        for fold in np.unique(fold_of):
            own = fold_of == fold
            yield replace(
                self,
                decisions=tuple(
                    replace(decision, check=None) if hidden else decision
                    for decision, hidden in zip(self.decisions, own, strict=True)
                ),
                right=tuple(r if mine else None for r, mine in zip(self.right, own, strict=True)),
                reference_size=None if fold else self.reference_size,
                signed=self.signed or self.right,
            )

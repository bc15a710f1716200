"""The settings of a training. The defaults were chosen on the validation families."""

from dataclasses import dataclass, replace

from omopmap.matching.roles import ROLES
from omopmap_models.smat.config import DEFAULT, Config


@dataclass(frozen=True, slots=True)
class Recipe:
    config: Config = replace(DEFAULT, roles=len(ROLES))  # noqa: RUF009 (it is immutable)
    steps: int = 2000
    rows: int = 256
    """Tables and columns in a step."""
    rate: float = 3e-4
    """The encoder's peak learning rate; the new layers learn three times as fast."""
    ranking: float = 1.0
    """The weight of the ranking loss."""
    drift: float = 0.8
    """The share of its fine-tuning that the encoder keeps at the end. Moving it part of the way
    back to the pretrained weights makes it do better on new sources."""
    augment: bool = True
    with_test: bool = False
    """Train on the test families too, as the bundled model does."""
    seed: int = 0

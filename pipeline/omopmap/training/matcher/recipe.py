"""The settings of a training."""

from dataclasses import dataclass, replace

from omopmap.matching.outline import FACTS
from omopmap.matching.roles import ROLES
from omopmap_models.smat.config import DEFAULT, Config


@dataclass(frozen=True, slots=True)
class Recipe:
    config: Config = replace(DEFAULT, roles=len(ROLES), facts=FACTS)  # noqa: RUF009 (it is immutable)
    steps: int = 1200
    rows: int = 200
    """The fewest tables and columns in a step."""
    rate: float = 3e-4
    """The encoder's peak learning rate; the new layers learn three times as fast."""
    ranking: float = 0.4
    """The weight of the loss that ranks a column's fields."""
    meaning: float = 0.4
    """The weight of the losses that rank them with companions, and then tables too, merged."""
    rivalry: float = 0.4
    """The weight of the loss that ranks a table's columns for a field."""
    drift: float = 0.8
    """The share of its fine-tuning that the encoder keeps at the end. Moving it part of the way
    back to the pretrained weights makes it do better on new sources."""
    keep_encoder: bool = False
    """Keep a trained network's encoder as it is, which makes a step three times as fast. The other
    trained layers then learn as the encoder would have, and only the source layers are new."""
    augment: bool = True
    with_test: bool = False
    """Train on the test families too, as the bundled model does."""
    seed: int = 0

    def second_stage(self) -> "Recipe":
        """What follows a training from the start: the other layers fit the finished encoder."""
        return replace(self, steps=-(-self.steps // 2), keep_encoder=True, seed=self.seed + 1)

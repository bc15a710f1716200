"""One trial for each source, variant and split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

from omopmap.errors import OmopmapError
from omopmap.matching.matcher import Matcher
from omopmap.schema.catalogue import load_cdm
from omopmap.training.paper.augmentation import with_nouns
from omopmap.training.paper.best import best_logits
from omopmap.training.paper.features import PairFeatures
from omopmap.training.paper.pairs import Omap, Sentences, split
from omopmap.training.paper.trials import RECIPES, Trial, judge, smat_trial
from omopmap.training.paper.variants import OmapSource, Variant
from omopmap.training.paper.vectors import WordVectors, load_word_vectors


@dataclass(frozen=True)
class Experiment:
    data: Path
    """The folder that holds `omap/`."""
    matcher: Matcher
    """The matcher whose scores the variant `best` uses."""
    glove: Path | None = None

    def run(
        self, sources: Sequence[OmapSource], variants: Sequence[Variant], seeds: Sequence[int]
    ) -> Iterator[Trial]:
        """The trials, each as it ends. The model and the workbooks are checked before the first."""
        if Variant.BEST in variants and (seen := sorted(self.matcher.families & set(sources))):
            raise OmopmapError(
                f"The model was trained or calibrated on {', '.join(seen)}, so it knows the test "
                "pairs. Give --model one that has not, as `omopmap train` makes without --data or "
                "OMOPMAP_DATA, or choose variants other than `best`."
            )
        omaps = {s: Omap.read(self.data / "omap" / f"omop_{s}_data.xlsx") for s in sources}
        for (source, omap), variant in product(omaps.items(), variants):
            splits = {seed: split(omap.matches, seed) for seed in seeds}
            if variant is Variant.BEST:
                evidence = PairFeatures(omap, self.matcher.score(omap.dictionary, load_cdm()))
                for seed, parts in splits.items():
                    logits = best_logits(evidence, parts.train, seed)
                    yield judge(source, variant, seed, parts, [(None, logits)])
                continue
            recipe, sentences = RECIPES[variant], omap.sentences()
            if recipe.augment:
                sentences = Sentences(*map(with_nouns, sentences))
            for seed, parts in splits.items():
                yield smat_trial(
                    source, variant, seed, parts, sentences, self._word_vectors, recipe
                )

    @cached_property
    def _word_vectors(self) -> WordVectors:
        return load_word_vectors(self.glove)

"""Accuracy with a large language model, by replaying its answers to the product's prompts.

    python benchmarks/language_model.py MODEL DATA test
    python benchmarks/language_model.py MODEL DATA validation [--fit]

The answers in language_model_answers/ are model-labelled: a large model wrote them from the prompts
alone, and saw no labels. On `validation`, each source is combined by weights that were fitted
without it, and spoiled answers stand in for weaker models. `--fit` writes the product's weights.
"""

import argparse
import json
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from matcher_unseen import rematch_labels
from tabulate import tabulate

from omopmap.matching.arrays import reduce_rows
from omopmap.matching.language_model.answers import by_position, read_answer
from omopmap.matching.language_model.checks import check_prompts, check_score
from omopmap.matching.language_model.combining import FITTED, AnswerGrid, Combiner, fitted_combiner
from omopmap.matching.language_model.prompts import SHORTLIST, prompts
from omopmap.matching.matcher import Matcher
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.series import series_labels
from omopmap.training.evaluation.measures import calibration_error, f1, hit_at, reliability
from omopmap.training.evaluation.report import cell
from omopmap.training.evaluation.results import BY_MEANING, measure
from omopmap.training.labels import any_of, nothing_labels, pair_labels
from omopmap.training.matcher.calibrating import fit_logistic
from omopmap.training.sources import choose, corpus_sources

ANSWERS = Path(__file__).with_name("language_model_answers")
CDM = load_cdm()
MEASURES = "hit_at_1", "hit_at_5", "f1", "f1_at_25"
ALONE_THRESHOLD = 0.3
"""The stated chance from which the answers alone have their best F1 on the validation sources."""


def stored_answers(name, asked):
    """Read the stored answers as replies to today's prompts, whatever their shortlists."""
    stored = json.loads((ANSWERS / f"{name}.json").read_bytes())

    def read(prompt):
        columns = [{"name": c, "fields": fields} for c, fields in stored[prompt.table].items()]
        return read_answer(json.dumps({"columns": columns}), prompt, CDM)

    return by_position((prompt, read(prompt)) for prompt in asked)


def replay(name, scores):
    return AnswerGrid(scores, stored_answers(name, prompts(scores)))


CHECKS = stored_answers("checks", check_prompts(CDM))


def weight_of(grid, spoiled=()):
    """The weight that answers earn. The check questions at the positions `spoiled` are failed."""
    kept = {i: own for i, own in CHECKS.items() if i not in spoiled}
    return grid.weight(lambda: check_score(kept, CDM))


@dataclass(frozen=True)
class Replayed:
    name: str
    grid: AnswerGrid
    labels: np.ndarray

    def samples(self):
        """Training data for each logistic model. Each series, and each source, counts once."""
        grid, labels, dictionary = self.grid, self.labels, self.grid.scores.dictionary
        series = np.array(series_labels(dictionary.columns))
        weight = 1 / np.bincount(series)[series, None]
        weight *= 300 / (weight * (labels == 1)).sum()
        by_target = any_of(labels, CDM.table_of, len(CDM.tables))
        fed = reduce_rows(np.maximum, by_target, np.array(dictionary.table_of)).astype(np.int8)
        return (
            (grid.named_features(), np.where(grid.chance > 0, labels, -1), weight),
            (grid.unnamed_features(), np.where(grid.chance > 0, -1, labels), weight),
            (grid.nothing_features(), nothing_labels(labels)[:, None], weight),
            (grid.feeds_features(), fed, weight.max(keepdims=True)),
        )


def fit(cases):
    models = map(fit_logistic, zip(*(case.samples() for case in cases), strict=True))
    combiner = Combiner(*({name: round(w, 3) for name, w in m.items()} for m in models), 0)
    grids = [(combiner.combine(case.grid, 1).probability, case.labels) for case in cases]
    steps = np.arange(10, 50) / 100
    mean_f1 = [np.mean([f1(p >= step, labels).value for p, labels in grids]) for step in steps]
    smoothed = np.convolve(mean_f1, np.ones(7), "same")
    return replace(combiner, proposed=float(steps[smoothed.argmax()]))


def alone(grid):
    """The stated chances as scores. Ties go to the field that the model wrote first."""
    chance = grid.chance.copy()
    for i, own in grid.answers.items():
        chance[i, list(own)] += 1e-4 * np.arange(len(own), 0, -1)
    thresholds = replace(grid.scores.thresholds, proposed=ALONE_THRESHOLD)
    return replace(
        grid.scores, probability=chance, nothing=1 - chance.max(1), thresholds=thresholds
    )


def three_ways(grid, combiner):
    combined = combiner.combine(grid, weight_of(grid))
    return {"matcher": grid.scores, "answers alone": alone(grid), "combined": combined}


def print_accuracy(cases, combiners):
    ways = [three_ways(c.grid, combiner) for c, combiner in zip(cases, combiners, strict=True)]
    rows = {}
    for way in ways[0]:
        grids = [(own[way], case.labels) for own, case in zip(ways, cases, strict=True)]
        rows[way] = [measure(*grid, effort=way != "answers alone") for grid in grids]
        bins = sum(reliability(scores.probability, labels) for scores, labels in grids)
        count, promised, right = bins[:, -2:].sum(axis=1)
        print(
            f"{way}: calibration error {calibration_error(bins):.3f}; above 0.82, {right:.0f} of "
            f"{count:.0f} right, at a mean probability of {promised / max(count, 1):.2f}"
        )
    for case, measures in zip(cases, rows["combined"], strict=True):
        about = f"agreement {case.grid.agreement():.2f}, weight {weight_of(case.grid):.2f}"
        rows[f"{case.name} ({about})"] = [measures]
    for ending in ("", BY_MEANING):
        names = [name + ending for name in MEASURES]
        body = [[t, *(cell(m[n] for m in own if n in m) for n in names)] for t, own in rows.items()]
        print(f"\n{tabulate(body, ['', *names], 'github')}\n")


def print_rematch(matcher, folder):
    dictionary, positions, labels = rematch_labels(folder)
    grid = replay("rematch", matcher.score(dictionary, CDM))
    for way, scores in three_ways(grid, fitted_combiner()).items():
        hits = (hit_at(k, scores.probability[positions], labels).numerator for k in (1, 3, 5))
        print(f"ReMatch, {way}, hit at 1, 3 and 5:", *(f"{100 * h.mean():.1f}" for h in hits))


def guessing(grid, column, random):
    fields = random.permutation(np.argsort(-grid.scores.probability[column])[:SHORTLIST])
    return dict(zip(fields.tolist(), (90, 60, 30), strict=False))


def mixed_up(grid, column, random):
    table = np.array(grid.scores.dictionary.table_of)
    return grid.answers[random.choice(np.flatnonzero(table == table[column]))]


def silent(grid, column, random):
    return {}


def too_sure(grid, column, random):
    return {field: 60 + chance * 39 // 100 for field, chance in grid.answers[column].items()}


def print_spoiled(cases, combiners):
    """Accuracy when a share of the answers is spoiled: at the weight they earn, and in full."""
    rows = []
    for spoil in (guessing, mixed_up, silent, too_sure):
        for share in (0.25, 0.5, 1):
            random, results = np.random.default_rng(0), []
            for case, combiner in zip(cases, combiners, strict=True):
                chosen = (i for i in case.grid.answers if random.random() < share)
                spoiled = {i: spoil(case.grid, i, random) for i in chosen}
                grid = AnswerGrid(case.grid.scores, case.grid.answers | spoiled)
                failed = [i for i in CHECKS if spoil is not too_sure and random.random() < share]
                weight = weight_of(grid, failed)
                both = (measure(combiner.combine(grid, w), case.labels) for w in (weight, 1))
                results.append([weight, *(m[n].value for m in both for n in MEASURES[:3])])
            rows.append([spoil.__name__, share, *np.mean(results, axis=0)])
    names = ["", "share", "weight", *MEASURES[:3], *(f"{name} in full" for name in MEASURES[:3])]
    print(tabulate(rows, names, "github", floatfmt=".2f"))


def main(model, data, split, write):
    matcher, sources = Matcher(model), choose(corpus_sources(data / "corpus"), [split])
    cases = [
        Replayed(s.name, replay(s.name, matcher.score(s.dictionary, CDM)), pair_labels(s, CDM))
        for s in sources
        if (ANSWERS / f"{s.name}.json").exists()
    ]
    if split == "test":
        if write or matcher.families & {source.family for source in sources}:
            sys.exit("The test sources are only scored, and by a model trained without them.")
        print_accuracy(cases, [fitted_combiner()] * len(cases))
        print_rematch(matcher, data / "rematch")
    elif write:
        FITTED.write_text(json.dumps(asdict(fit(cases)), indent=1) + "\n")
    else:
        combiners = [fit([other for other in cases if other is not case]) for case in cases]
        print_accuracy(cases, combiners)
        print_spoiled(cases, combiners)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("split", choices=["test", "validation"])
    parser.add_argument("--fit", action="store_true", dest="write")
    main(**vars(parser.parse_args()))

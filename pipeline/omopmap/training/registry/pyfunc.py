"""Model folders as MLflow pyfunc models. MLflow loads them through this module: no pickle."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from omopmap.errors import OmopmapError
from omopmap.files import write_atomically
from omopmap.matching.calibrator import Calibrator, DecisionKind, Evidence
from omopmap.matching.matcher import Matcher
from omopmap.matching.model import RECORD
from omopmap.readers.cdm import read_cdm_definition
from omopmap.readers.dictionary import read_dictionary
from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import PACKAGED_FOLDER

# Each column's MLflow type. A name that ends in `?` may be left out.
_INPUTS = {
    ModelKind.MATCHER: dict.fromkeys(
        ["table", "column", "type?", "table_description?", "column_description?"], "string"
    ),
    ModelKind.CALIBRATOR: {
        "verdict": "string",
        **dict.fromkeys(["score", "rival?", "confidence?", "seconds?"], "double"),
        **dict.fromkeys(["agreeing?", "others?"], "long"),
        **dict.fromkeys(["check?", "further?"], "boolean"),
    },
}
_EXAMPLES = {
    ModelKind.MATCHER: {"table": ["patient"], "column": ["dob"], "type": ["date"]},
    ModelKind.CALIBRATOR: {"verdict": ["accept"], "score": [0.8], "seconds": [9.0]},
}
_OUTPUTS = {
    ModelKind.MATCHER: {
        **dict.fromkeys(["source_table", "source_column"], "string"),
        **dict.fromkeys(["target_table", "target_column"], "string"),
        "rank": "long",
        "probability": "double",
    },
    ModelKind.CALIBRATOR: {"probability": "double", "disputed": "boolean"},
}


@dataclass(frozen=True)
class _Candidates:
    """A dictionary's rows in, each column's `top` candidates out."""

    matcher: Matcher

    def predict(self, model_input: Any, params: Mapping[str, Any]) -> Any:
        import pandas

        if params["top"] < 1:
            raise OmopmapError("`top` must be at least 1.")
        # Go through a file, so that the usual reader checks the dictionary.
        with TemporaryDirectory() as temporary:
            file = Path(temporary, "dictionary.csv")
            model_input.to_csv(file, index=False)
            dictionary = read_dictionary([file]).dictionary
        scores = self.matcher.score(dictionary, read_cdm_definition(params["cdm"]))
        fields, best = scores.cdm.fields, scores.best(params["top"])
        rows = [
            (c.table, c.name, fields[j].table, fields[j].name, rank, float(probability[j]))
            for c, own, probability in zip(
                dictionary.columns, best, scores.probability, strict=True
            )
            for rank, j in enumerate(own, 1)
        ]
        return pandas.DataFrame(rows, columns=list(_OUTPUTS[ModelKind.MATCHER]))


@dataclass(frozen=True)
class _Judgements:
    """One steward's decisions in, in order; a judgement of each out."""

    calibrator: Calibrator

    def predict(self, model_input: Any) -> Any:
        import pandas

        rows = (row.dropna().to_dict() for _, row in model_input.iterrows())
        history = [Evidence(**row | {"verdict": DecisionKind(row["verdict"])}) for row in rows]
        judgement = self.calibrator.judge(history)
        return pandas.DataFrame(
            {"probability": judgement.probability.astype(float), "disputed": judgement.disputed}
        )


def _load_pyfunc(path: str) -> _Candidates | _Judgements:
    """Load a registered model. MLflow looks this function up by name."""
    folder = Path(path)
    if (folder / RECORD).exists():
        return _Candidates(Matcher(folder))
    return _Judgements(Calibrator(folder))


def package(kind: ModelKind, folder: Path, scratch: Path) -> Path:
    """Write the MLflow model of `folder` somewhere under `scratch`."""
    import pandas
    from mlflow.models import ModelSignature
    from mlflow.pyfunc import save_model
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    inputs, outputs = (
        Schema(
            [ColSpec(of, name.rstrip("?"), required="?" not in name) for name, of in own.items()]
        )
        for own in (_INPUTS[kind], _OUTPUTS[kind])
    )
    options = ParamSchema([ParamSpec("cdm", "string", "5.4"), ParamSpec("top", "long", 10)])
    write_atomically(kind.copy(folder, scratch / PACKAGED_FOLDER))
    save_model(
        str(scratch / "model"),
        loader_module=__name__,
        data_path=str(scratch / PACKAGED_FOLDER),
        signature=ModelSignature(inputs, outputs, options if kind is ModelKind.MATCHER else None),
        input_example=pandas.DataFrame(_EXAMPLES[kind]),
        pip_requirements=[f"omopmap=={version('omopmap')}"],
    )
    return scratch / "model"

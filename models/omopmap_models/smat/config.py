"""SMAT's two configurations."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Encoder:
    """A pretrained model on the Hugging Face hub, pinned by revision."""

    name: str
    revision: str


MINILM = Encoder(
    "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)
MULTILINGUAL = Encoder(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
)
ROBERTA = Encoder("FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b")


@dataclass(frozen=True, slots=True)
class Config:
    encoder: Encoder
    contextual: bool
    """True fine-tunes the encoder and adds its similarity to the score.

    False uses only its word vectors, frozen.
    """
    units: int
    """The units of each BiLSTM, each way. 0 leaves out the BiLSTMs, attention and classifier."""
    hidden: int
    """The width of the classifier's hidden layer."""
    name_tokens: int
    description_tokens: int
    """Longer names and descriptions are cut."""
    dropout: float
    attention: bool = True
    """Whether to use attention-over-attention. False max-pools the name and description."""
    name: bool = True
    """Whether to read the name. If False, the description attends to itself."""
    frozen_layers: int = 0
    """How many of the encoder's lowest layers keep their pretrained weights."""
    context_layers: int = 0
    """Layers of attention among a table's columns."""
    roles: int = 0
    """How many roles a column can play."""
    # These are not in the repr, so that the hash of a model without them stays as it was.
    source_layers: int = field(default=0, repr=False)
    """Rounds in which columns and tables read related ones across the source."""
    facts: int = field(default=0, repr=False)
    """How many numbers describe a row's place in the source."""


PAPER = Config(
    ROBERTA,
    contextual=False,
    units=300,
    hidden=512,
    name_tokens=24,
    description_tokens=160,
    dropout=0.2,
)
DEFAULT = Config(
    MINILM,
    contextual=True,
    units=48,
    hidden=64,
    name_tokens=24,
    description_tokens=32,
    dropout=0.1,
    frozen_layers=1,
    context_layers=2,
    source_layers=2,
)

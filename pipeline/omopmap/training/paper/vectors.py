"""The frozen word vectors under the `paper` configuration, one for each BPE token."""

from pathlib import Path
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor

from omopmap.errors import Fault, InputError
from omopmap_models.smat.config import PAPER, Config
from omopmap_models.smat.embeddings import Static, word_vectors
from omopmap_models.smat.hub import encoder_folder
from omopmap_models.smat.network import Smat, best_device
from omopmap_models.smat.tokens import Tokeniser

_GLOVE_WIDTH = 300
_SPREAD = 0.4  # About GloVe's standard deviation, so that one learning rate suits either kind.


class WordVectors(NamedTuple):
    tokenizer: Path
    vectors: Tensor

    def network(self, config: Config) -> Smat:
        """An untrained network, on the GPU where there is one."""
        network = Smat(config, Tokeniser(self.tokenizer, config), Static(self.vectors))
        return network.to(best_device())


def load_word_vectors(glove: Path | None = None) -> WordVectors:
    """The hub model's BPE tokens, with GloVe's vectors if given, else with its own."""
    folder = encoder_folder(PAPER.encoder)
    tokenizer = folder / "tokenizer.json"
    vectors = read_glove(glove, tokenizer) if glove else word_vectors(folder)
    centred = vectors - vectors.mean(dim=0)
    return WordVectors(tokenizer, centred * (_SPREAD / centred.std()))


def read_glove(path: Path, tokenizer: Path) -> Tensor:
    """Each token's vector in a GloVe text file; a token that it lacks gets a fixed random one."""
    bpe = Tokenizer.from_file(str(tokenizer))
    tokens: dict[bytes, list[int]] = {}
    for token in range(bpe.get_vocab_size()):
        tokens.setdefault(bpe.decode([token]).strip().encode(), []).append(token)
    seeded = torch.Generator().manual_seed(0)
    vectors = _SPREAD * torch.randn(bpe.get_vocab_size(), _GLOVE_WIDTH, generator=seeded)

    def refuse(problem: str, row: int | None = None) -> InputError:
        remedy = "Give an unpacked GloVe text file, such as glove.6B.300d.txt."
        return InputError([Fault(str(path), problem, remedy, row)])

    found = False
    with path.open("rb") as file:
        for row, line in enumerate(file, 1):
            if line.partition(b" ")[0] not in tokens or not line.strip():
                continue
            word, *numbers = line.rsplit(maxsplit=_GLOVE_WIDTH)
            try:
                vector = torch.tensor([float(number) for number in numbers]).view(_GLOVE_WIDTH)
            except (ValueError, RuntimeError):
                raise refuse(f"This is not a word and {_GLOVE_WIDTH} numbers.", row) from None
            # The largest GloVe has a few entries of several words, which are no token.
            if word in tokens:
                vectors[tokens[word]] = vector
                found = True
    if not found:
        raise refuse("No word has a vector here.")
    return vectors

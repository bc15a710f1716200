"""A `paper` network small enough for tests: its own BPE, and random word vectors."""

from dataclasses import replace

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

from omopmap.training.paper.vectors import WordVectors
from omopmap_models.smat.config import PAPER

WORDS = "patient visit drug birth date code start end unit value of the".split()  # noqa: SIM905
TINY = replace(PAPER, units=12, hidden=32, name_tokens=6, description_tokens=12)


def tiny_word_vectors(folder):
    bpe = Tokenizer(models.BPE(unk_token="<unk>"))
    bpe.pre_tokenizer = pre_tokenizers.Whitespace()
    bpe.train_from_iterator(WORDS, trainers.BpeTrainer(special_tokens=["<s>", "</s>", "<unk>"]))
    bpe.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
    bpe.save(str(folder / "tokenizer.json"))
    vectors = torch.randn(bpe.get_vocab_size(), 16, generator=torch.Generator().manual_seed(0))
    return WordVectors(folder / "tokenizer.json", vectors)

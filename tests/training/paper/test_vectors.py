import pytest
from tokenizers import Tokenizer

from omopmap.errors import InputError
from omopmap.training.paper.vectors import read_glove


def line(word, number, width=300):
    return f"{word} {' '.join([str(number)] * width)}\n"


def test_tokens_take_their_glove_vectors_and_the_rest_stay_apart(word_vectors, tmp_path):
    file = tmp_path / "glove.txt"
    file.write_text(
        line("drug", 0.5) + line("zebra", 1) + line("drug store", 2) + "\n" + line("of", -1)
    )
    vectors = read_glove(file, word_vectors.tokenizer)

    tokens = Tokenizer.from_file(str(word_vectors.tokenizer)).get_vocab()
    assert vectors[tokens["drug"]].tolist() == [0.5] * 300
    assert vectors[tokens["of"]].tolist() == [-1] * 300
    assert len(vectors.unique(dim=0)) == len(tokens)
    assert vectors.equal(read_glove(file, word_vectors.tokenizer))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (line("of", 1) + line("drug", 1, width=50), "row 2: This is not a word and 300 numbers"),
        (line("drug", "x"), "row 1: This is not a word and 300 numbers"),
        ("PK\x03\x04", "No word has a vector"),
        ("", "No word has a vector"),
    ],
    ids=["narrow", "not numbers", "zipped", "empty"],
)
def test_another_kind_of_file_is_refused(word_vectors, tmp_path, content, message):
    (tmp_path / "glove.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        read_glove(tmp_path / "glove.txt", word_vectors.tokenizer)

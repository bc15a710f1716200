from tests.unprivileged import make_read_only, python

ENCODE = """
import sys, pathlib, numpy
from omopmap.matching.cache import CachedEngine
class Counting:
    def encode(self, texts):
        print(*texts)
        return numpy.array([[len(text)] for text in texts], numpy.float32)
print(CachedEngine(Counting(), pathlib.Path(sys.argv[1])).encode(sys.argv[2:]).tolist())
"""


def test_it_is_used_as_far_as_it_goes(tmp_path):
    file = tmp_path / "vectors.sqlite"
    assert python(ENCODE, file, "old").stdout == "old\n[[3.0]]\n"
    make_read_only(tmp_path)
    before = file.read_bytes()
    assert python(ENCODE, file, "old", "newer").stdout == "newer\n[[3.0], [5.0]]\n"
    assert file.read_bytes() == before

"""Fuzz one parser with atheris, from the repository's root: `python fuzz/run.py ddl 600`.

Anything but a result or an OmopmapError is a crash, and so is an input that takes two processor
seconds. The first input of each kind is saved with its traceback, and fuzzing goes on.
"""

import argparse
import ast
import hashlib
import importlib
import logging
import multiprocessing
import os
import re
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

HANG_SECONDS = 2
LONGEST_INPUT = 4096


class Hang(BaseException):
    """An input took too long. It is no Exception, so that no parser catches it."""


def seeds(patterns: tuple[str, ...]) -> Iterator[bytes]:
    """Yield the content of each matching file, or for a Python file each string in it."""
    for path in (path for pattern in patterns for path in Path().glob(pattern) if path.is_file()):
        if path.suffix != ".py":
            yield path.read_bytes()
            continue
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value.encode(errors="ignore")
            elif isinstance(node, ast.Dict):  # The tests write a workbook as a dict of texts.
                items = (it for pair in zip(node.keys, node.values, strict=True) for it in pair)
                texts = (str(it.value) for it in items if isinstance(it, ast.Constant))
                yield "\f".join(texts).encode(errors="ignore")


def save_crash(folder: Path, content: bytes, error: BaseException) -> None:
    """Save an input, unless another has failed in the same way on the same line."""
    frames = traceback.extract_tb(error.__traceback__)
    last = next((it for it in reversed(frames) if "/pipeline/" in it.filename), frames[-1])
    path = folder / f"crash-{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}"
    if not path.exists():
        path.write_bytes(content)
        path.with_suffix(".traceback").write_text("".join(traceback.format_exception(error)))


def fuzz(name: str, seconds: int, folder: Path) -> None:
    """Run libFuzzer, which ends the process when its time is up."""
    import atheris

    with (folder / "log").open("a") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    with atheris.instrument_imports(include=["omopmap"]):
        from targets import LAZY_IMPORTS, TARGETS

        from omopmap.errors import OmopmapError

        for seed in seeds(TARGETS[name].seeds):
            (folder / "corpus" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
        for module in LAZY_IMPORTS:
            importlib.import_module(module)

    def interrupt(*_: object) -> None:
        raise Hang

    def run_one(content: bytes) -> None:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
            TARGETS[name].parse(content)
        except OmopmapError:
            pass
        except (Exception, Hang) as error:
            save_crash(folder, content, error)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    signal.signal(signal.SIGVTALRM, interrupt)
    logging.disable()
    options = f"-max_total_time={seconds} -max_len={LONGEST_INPUT} -timeout=120".split()
    atheris.Setup(["fuzz", f"{folder}/corpus", f"-artifact_prefix={folder}/", *options], run_one)
    atheris.Fuzz()


def main() -> int:
    from targets import TARGETS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("seconds", type=int)
    parser.add_argument("--out", type=Path, default=Path("out/fuzz"))
    args = parser.parse_args()
    folder = args.out / args.target
    (folder / "corpus").mkdir(parents=True, exist_ok=True)

    def crashes() -> list[Path]:
        kinds = "crash-", "timeout-", "oom-"
        return sorted(it for it in folder.iterdir() if it.name.startswith(kinds) and not it.suffix)

    for old in (*crashes(), *folder.glob("*.traceback"), *folder.glob("log")):
        old.unlink()
    end = time.monotonic() + args.seconds
    while (left := round(end - time.monotonic())) > 0:
        before = crashes()
        process = multiprocessing.get_context("spawn").Process(
            target=fuzz, args=(args.target, left, folder)
        )
        process.start()
        process.join()
        # A fault in native code ends the process, and libFuzzer saves its input. Then start again.
        if process.exitcode and crashes() == before:
            print(f"The fuzzer failed. See {folder}/log.")
            return 2
    runs = sum(map(int, re.findall(r"Done (\d+) runs", (folder / "log").read_text("latin-1"))))
    print(f"{args.target}: {runs:,} inputs, {len(crashes())} kinds of crash", *crashes(), sep="\n")
    return 1 if crashes() else 0


if __name__ == "__main__":
    sys.exit(main())

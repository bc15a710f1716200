"""Finding a pretrained encoder's files, and downloading them the first time."""

import os
from pathlib import Path

from omopmap_models.smat.config import Encoder

FILES = ("config.json", "tokenizer.json", "model.safetensors")


def encoder_folder(encoder: Encoder) -> Path:
    """The encoder's folder: under `OMOPMAP_ENCODERS` if that is set, else in the hub's cache.

    The network is used only for a file that the cache lacks. Raises OSError, saying what to do,
    when the encoder cannot be had.
    """
    if root := os.environ.get("OMOPMAP_ENCODERS"):
        folder = Path(root, _folder_name(encoder))
        if not all((folder / file).is_file() for file in FILES):
            raise FileNotFoundError(f"{folder} does not hold the encoder. {_remedy(encoder)}")
        return folder
    paths = [_cached_or_downloaded(encoder, file) for file in FILES]
    return Path(paths[0]).parent


def _cached_or_downloaded(encoder: Encoder, file: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(encoder.name, file, revision=encoder.revision)
    if isinstance(cached, str):
        return cached
    try:
        return hf_hub_download(encoder.name, file, revision=encoder.revision)
    except Exception as error:  # The hub's, the HTTP client's and a proxy's share no other base.
        raise OSError(
            f"The encoder could not be downloaded ({type(error).__name__}). {_remedy(encoder)}"
        ) from error


def _folder_name(encoder: Encoder) -> str:
    return encoder.name.rpartition("/")[2]


def _remedy(encoder: Encoder) -> str:
    return (
        f"Copy {', '.join(FILES)} from huggingface.co/{encoder.name} (revision "
        f"{encoder.revision}) into DIR/{_folder_name(encoder)}, and set OMOPMAP_ENCODERS=DIR."
    )

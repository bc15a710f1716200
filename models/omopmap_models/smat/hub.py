"""Where a pretrained encoder's files are."""

import os
from pathlib import Path

from omopmap_models.smat.config import Encoder

FILES = ("config.json", "tokenizer.json", "model.safetensors")


def encoder_folder(encoder: Encoder) -> Path:
    """The encoder's folder under `OMOPMAP_ENCODERS` if that is set, else the hub's, fetched once.

    Raises OSError, saying what to do, when it cannot be had.
    """
    folder_name = encoder.name.rpartition("/")[2]
    remedy = (
        f"Copy {', '.join(FILES)} from huggingface.co/{encoder.name} (revision "
        f"{encoder.revision}) into DIR/{folder_name}, and set OMOPMAP_ENCODERS=DIR."
    )
    if root := os.environ.get("OMOPMAP_ENCODERS"):
        folder = Path(root, folder_name)
        if not all((folder / file).is_file() for file in FILES):
            raise FileNotFoundError(f"{folder} does not hold the encoder. {remedy}")
        return folder

    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        paths = [hf_hub_download(encoder.name, file, revision=encoder.revision) for file in FILES]
    except OSError as error:
        raise OSError(f"The encoder could not be downloaded. {remedy}") from error
    return Path(paths[0]).parent

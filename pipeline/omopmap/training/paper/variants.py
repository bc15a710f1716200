"""What the experiment can run, and on what."""

from enum import StrEnum


class OmapSource(StrEnum):
    """OMAP's sources. Each value is also the name of the source's family."""

    MIMIC = "mimic"
    SYNTHEA = "synthea"
    CMS = "cms"


class Variant(StrEnum):
    PAPER = "paper"
    NO_ATTENTION = "no-attention"
    NO_NAME = "no-name"
    NO_AUGMENTATION = "no-augmentation"
    NO_FIXED_SHARE = "no-fixed-share"
    BEST = "best"

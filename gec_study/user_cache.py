"""Where to keep what can be made again."""

import os
from pathlib import Path


def cache_folder() -> Path:
    user_cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get("GEC_STUDY_CACHE") or Path(user_cache, "gec-study")).expanduser()

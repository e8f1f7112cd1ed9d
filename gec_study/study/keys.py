"""Names as MLflow's keys can hold them, and back."""

import re


def to_key(name: str) -> str:
    """`VERB:SVA` becomes `VERB.SVA`. Other punctuation becomes its code: `/` is `_2f_`."""
    dotted = re.sub(r"[^A-Za-z0-9:-]|^:|:$", lambda found: f"_{ord(found[0]):x}_", name)
    return dotted.replace(":", ".")


def from_key(key: str) -> str:
    return re.sub(r"_([0-9a-f]+)_", lambda found: chr(int(found[1], 16)), key.replace(".", ":"))

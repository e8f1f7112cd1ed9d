"""Takes credentials and local paths out of what a bundle holds."""

import re
from typing import Any

from gec_study.credentials import masked, masked_data

# These are the same on any machine, and a script needs them.
_SHARED = ("/usr/bin/", "/bin/", "/dev/", "/etc/", "/proc/")
_FOLDER = r"[^\s/'\"`,;:=()<>\[\]{}|*]+"
# After a quotation mark or as a whole value, a path may hold spaces.
_QUOTED = r"(?:(?<=['\"])|^)~?(?:/[^\n/'\"]+)+/(?=[^\n/'\"]*(?:['\"]|\Z))"
_PATH = re.compile(rf"{_QUOTED}|(?:file://|(?<![\w./)\]}}>:~-])|(?<=\w:)(?!//))~?(?:/{_FOLDER})+/")


def without_paths(text: str) -> str:
    """Each absolute path keeps only its last name."""
    return _PATH.sub(lambda found: found[0] if found[0].startswith(_SHARED) else ".../", text)


def public_text(text: str) -> str:
    return without_paths(masked(text))


def public_data(data: Any) -> Any:
    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {cleaned(name): cleaned(each) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(cleaned, value))
        return without_paths(value) if isinstance(value, str) else value

    return cleaned(masked_data(data))

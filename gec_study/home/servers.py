"""The addresses of a team's servers, which may hold passwords."""

import os
import re
from importlib.util import find_spec

from gec_study.errors import GecStudyError

MLFLOW, OPTUNA = "MLFLOW_TRACKING_URI", "GEC_STUDY_OPTUNA_URI"
# Where `mlflow ui` listens.
LOCAL_UI = "http://127.0.0.1:5000"
LONGEST_CAUSE = 300


class NotTracked(GecStudyError):
    """The study's work is done, but MLflow could not be told all of it."""


def server_address(variable: str) -> str:
    """What the environment names, as SQLAlchemy or MLflow can open it. Empty if nothing."""
    address = os.environ.get(variable, "")
    scheme, _, rest = address.partition("://")
    # Read wrongly, a piece of the password would be looked up, and reported, as a host's name.
    misread = "/?#" if scheme in ("http", "https") else "@"
    if (
        rest
        and not scheme.startswith(("sqlite", "file"))
        and set(_password(address)) & set(misread)
    ):
        raise GecStudyError(
            f"The password in {variable} holds a character that ends it early. "
            "Write @ as %40, / as %2F, ? as %3F and # as %23."
        )
    if scheme not in ("postgres", "postgresql"):
        return address
    # SQLAlchemy's own choice of driver depends on its version.
    if (driver := next(filter(find_spec, ("psycopg2", "psycopg")), None)) is None:
        raise GecStudyError(
            f"{variable} names PostgreSQL, whose driver is not installed. "
            "In gec-study's folder, run `pip install '.[postgres]'`."
        )
    return f"postgresql+{driver}://{rest}"


def without_passwords(text: str) -> str:
    for password in filter(None, (_password(os.environ.get(v, "")) for v in (MLFLOW, OPTUNA))):
        text = text.replace(f":{password}@", ":***@")
    text = re.sub(r"(://[^/:\s]*):[^/\s]*@", r"\1:***@", text)
    return re.sub(r"(?i)(password=)[^&\s]+", r"\1***", text)


def cause_of(error: BaseException) -> str:
    """One line without passwords. They are removed before it is cut, while addresses are whole."""
    return " ".join(without_passwords(str(error) or repr(error)).split())[:LONGEST_CAUSE]


def _password(address: str) -> str:
    """The longest text that may be its password. A query or a web path can hold an @ too."""
    rest = re.sub(r"\?\w+=[^:]*$", "", address.partition("://")[2] or address)
    has_port = address.startswith("http") and re.match(r"[^/:]*:\d+/", rest)
    found = re.match(r"[^/:]*:(.*)@", rest)
    return found[1] if found and not has_port else ""

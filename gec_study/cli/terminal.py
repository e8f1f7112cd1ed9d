"""Turns errors into exit codes and warnings into lines on standard error."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from gec_study.errors import GecStudyError, GecStudyWarning


@contextmanager
def plain_messages() -> Iterator[None]:
    show_others = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: object) -> None:
        if issubclass(category, GecStudyWarning):
            print(f"warning: {message}", file=sys.stderr)
        else:
            show_others(message, category, *where)  # type: ignore[arg-type]

    warnings.showwarning = show  # type: ignore[assignment]
    try:
        yield
    except (GecStudyError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(1) from None
    finally:
        warnings.showwarning = show_others

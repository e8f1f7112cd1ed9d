"""What a study prints and logs when it ends."""

from gec_study.engine.home import Home


def conclude(study: str, home: Home) -> None:
    print(f"{study} is in {home.root}")

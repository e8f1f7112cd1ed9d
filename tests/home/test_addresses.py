import pytest

from gec_study import GecStudyError
from gec_study.home.servers import cause_of, server_address, without_passwords

OPTUNA = "GEC_STUDY_OPTUNA_URI"


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("postgresql://me:xq7@db:5432/optuna", "postgresql://me:***@db:5432/optuna"),
        ("postgresql://me:12/xq7 z@db/optuna", "postgresql://me:***@db/optuna"),
        ("postgresql://me@lab:xq7@db/optuna", "postgresql://me@lab:***@db/optuna"),
        ("postgresql://db/o?password=xq7@z&user=me", "postgresql://db/o?password=***&user=me"),
        ("https://me:xq7@z@lab/mlflow", "https://me:***@lab/mlflow"),
        ("me:xq7@lab:5000", "me:***@lab:5000"),
        ("http://lab:5000/user/me@lab", "http://lab:5000/user/me@lab"),
    ],
)
def test_an_address_is_shown_without_its_password(address, shown, monkeypatch):
    monkeypatch.setenv(OPTUNA, address)
    assert without_passwords(f"No answer from {address} today") == f"No answer from {shown} today"
    assert not any("xq" in cause_of(OSError("." * n + address)) for n in range(260, 300))


@pytest.mark.parametrize("address", ["postgresql://me:a@xq7@db/o", "https://me:xq7/a@lab"])
def test_a_password_that_would_be_misread_is_refused(address, monkeypatch):
    monkeypatch.setenv(OPTUNA, address)
    with pytest.raises(GecStudyError, match=f"{OPTUNA}.*%40") as refusal:
        server_address(OPTUNA)
    assert "xq7" not in str(refusal.value)

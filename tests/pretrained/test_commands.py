import sys

import pytest
import transformers

from gec_study import Pretrained, Train, correct
from gec_study.cli.main import main
from gec_study.steps.store import Store


def test_a_fine_tuned_model_corrects_alike_as_a_checkpoint_and_in_both_exports(
    minute, tiny, tmp_path, monkeypatch
):
    data, recipe = minute.train.sample(4), minute.recipe.but(epochs=1)
    model = Train(data=data, dev=data, model=Pretrained(tiny["t5"], prompt="Fix: "), recipe=recipe)
    trained = Store(tmp_path / "steps").build(model)
    for arguments in ([tmp_path / "t5"], [tmp_path / "logged", "--mlflow"]):
        monkeypatch.setattr(sys, "argv", ["gec-study", "export", *map(str, [trained, *arguments])])
        with pytest.raises(SystemExit, match="0"):
            main()

    text = "She go home.\r\n\r\n\tWe is here."
    # A random model repeats itself, which only tokenised text lets through.
    folders = (trained, tmp_path / "t5", tmp_path / "logged")
    found = [correct(each, text, tokenized=True) for each in folders]
    assert found[0] == found[1] == found[2] and found[0].edits
    assert found[0].text.count("\r\n") == 2
    assert transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "t5").config.d_model == 16
    assert "transformers==" in (tmp_path / "logged" / "requirements.txt").read_text()

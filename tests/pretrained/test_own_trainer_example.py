import os
import subprocess
import sys
from pathlib import Path

import pytest

from gec_study import open_study
from gec_study.home.home import Home
from gec_study.tracking.client import all_runs, connect

EXAMPLE = Path(__file__).parents[2] / "examples/own_trainer.py"


@pytest.mark.slow
@pytest.mark.long
def test_a_trainer_of_transformers_logs_into_its_trials_run_and_makes_no_other(tiny, tmp_path):
    assert "gec_study" not in (EXAMPLE.parent / "programs/train_seq2seq.py").read_text()
    argv = [sys.executable, EXAMPLE, "--trials", "1", "--device", "cpu"]
    subprocess.run(argv, cwd=tmp_path, env=os.environ | {"BASE_MODEL": str(tiny["t5"])}, check=True)
    client = connect(home := Home.at(tmp_path / "study-home"))
    winner = open_study("own-trainer-practice", home.root).winner
    assert len(client.get_metric_history(winner.run_id, "train/eval_loss")) == 3
    assert client.get_run(winner.run_id).data.params["logged.learning_rate"] == "0.0003"
    runs = [
        run for each in client.search_experiments() for run in all_runs(client, each.experiment_id)
    ]
    assert len(runs) == 2 and [path.name for path in tmp_path.iterdir()] == ["study-home"]

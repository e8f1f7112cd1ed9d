"""What `--plan` checks of pretrained models and of systems."""

from gec_study.errors import GecStudyError
from gec_study.models.pretrained.hub import Unreachable
from gec_study.steps.decode import Decode
from gec_study.steps.pretrained import PretrainedFiles, PromptCheckpoint
from gec_study.steps.step import Step
from gec_study.steps.train import Train


def check_models(steps: list[Step]) -> list[str]:
    """Raises what a run would. A model that is out of reach gives a message, as missing data do."""
    messages = []
    for step in steps:
        if isinstance(step, PretrainedFiles | PromptCheckpoint | Train):
            try:
                step.check()
            except Unreachable as error:
                messages.append(str(error))
        elif isinstance(step, Decode) and not step.data.missing():
            try:
                step.check()
            except GecStudyError as error:  # a file or a program that is not here yet
                messages.append(str(error))
    return list(dict.fromkeys(messages))

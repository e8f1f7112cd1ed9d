"""Data, shapes and recipes for the two papers and for pretrained models, at up to four sizes.

practice: the synthetic corpus, seconds a model. cpu: real text, on one core. gpu: a night on one
24 GB card. paper: the published experiment. They are functions because a Dataset reads
$GEC_STUDY_DATA. A revision's values never change, so that stored steps stay in use.
"""

from gec_study.study.presets import back_translation, fine_tuning, joint, revision_1
from gec_study.study.presets.back_translation import BackTranslationSetup
from gec_study.study.presets.fine_tuning import FineTuningSetup
from gec_study.study.presets.language_models import language_model
from gec_study.study.presets.setup import Setup, is_revision_1

__all__ = ["cao", "cao_chinese", "koyama", "language_model", "pretrained"]


def cao(preset: str, revision: int = 1) -> Setup:
    return (revision_1 if is_revision_1(preset, revision) else joint).cao(preset)


def cao_chinese(preset: str, revision: int = 1) -> Setup:
    return (revision_1 if is_revision_1(preset, revision) else joint).cao_chinese(preset)


def koyama(preset: str, revision: int = 1) -> BackTranslationSetup:
    return (revision_1 if is_revision_1(preset, revision) else back_translation).koyama(preset)


def pretrained(preset: str, revision: int = 1) -> FineTuningSetup:
    return (revision_1 if is_revision_1(preset, revision) else fine_tuning).pretrained(preset)

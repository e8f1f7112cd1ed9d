"""Data, shapes and recipes for the two papers and for pretrained models, at up to four sizes.

practice: the synthetic corpus, seconds a model. cpu: real text, on one core. gpu: a night on one
24 GB card. paper: the published experiment. They are functions because a Dataset reads
$GEC_STUDY_DATA. `revision` names the values, so that a study file can insist on them.
"""

from gec_study.study.presets import back_translation, fine_tuning, joint, rule_noise
from gec_study.study.presets.back_translation import BackTranslationSetup
from gec_study.study.presets.fine_tuning import FineTuningSetup
from gec_study.study.presets.language_models import language_model
from gec_study.study.presets.rule_noise import LowResourceSetup
from gec_study.study.presets.setup import REVISION, Setup, checked_size

__all__ = ["cao", "cao_chinese", "koyama", "language_model", "low_resource", "pretrained"]


def cao(preset: str, revision: int = REVISION) -> Setup:
    """The English data, vocabulary, Transformer and recipe for Cao et al. (2023)."""
    return joint.cao(checked_size(preset, revision))


def cao_chinese(preset: str, revision: int = REVISION) -> Setup:
    """The Chinese data, vocabulary, Transformer and recipe for Cao et al. (2023)."""
    return joint.cao_chinese(checked_size(preset, revision))


def koyama(preset: str, revision: int = REVISION) -> BackTranslationSetup:
    """The corrector, seed text and three back-translation models for Koyama et al. (2021)."""
    return back_translation.koyama(checked_size(preset, revision))


def low_resource(preset: str) -> LowResourceSetup:
    """A Transformer that is pre-trained on synthetic errors, with a weight on edited tokens."""
    return rule_noise.low_resource(checked_size(preset))


def pretrained(preset: str, revision: int = REVISION) -> FineTuningSetup:
    """The data and recipe for fine-tuning Flan-T5."""
    return fine_tuning.pretrained(checked_size(preset, revision))

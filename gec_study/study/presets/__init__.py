"""Data, shapes and recipes for the two papers and for T5, each at three sizes.

practice: the synthetic corpus, seconds a model. cpu: real text, minutes a model on one core.
paper: the published experiment. They are functions because a Dataset reads $GEC_STUDY_DATA.
"""

from gec_study.study.presets.back_translation import koyama
from gec_study.study.presets.fine_tuning import pretrained
from gec_study.study.presets.joint import cao, cao_chinese

__all__ = ["cao", "cao_chinese", "koyama", "pretrained"]

"""Lists the families, by the `model_type` of their config."""

from gec_study.models.pretrained.bart import BartNetwork
from gec_study.models.pretrained.network import Config
from gec_study.models.pretrained.t5 import T5Network


def family_of(config: Config) -> type[BartNetwork | T5Network]:
    return BartNetwork if config["model_type"] == "bart" else T5Network

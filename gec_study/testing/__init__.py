"""Contract tests for a user's own classes. Each takes seconds, and raises AssertionError."""

from gec_study.testing.data import check_metric, check_pseudo_data
from gec_study.testing.networks import check_architecture, check_objective

__all__ = ["check_architecture", "check_metric", "check_objective", "check_pseudo_data"]

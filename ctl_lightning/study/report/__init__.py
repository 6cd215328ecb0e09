"""Tables and figures from a benchmark folder. Nothing here imports torch."""

from ctl_lightning.study.report.job import write_report

__all__ = ["write_report"]

"""`ctl-lightning list`."""

from collections.abc import Sequence

from ctl_lightning.cli.parser import Parser
from ctl_lightning.core.registry import DATAMODULES, METHODS
from ctl_lightning.store.configs import shipped_configs, shipped_suites, summary_of


def run(words: Sequence[str]) -> None:
    Parser("list", "Show the methods, datamodules, and shipped configs and suites.").parse_args(words)
    sections = {
        "Methods (--model NAME)": METHODS.summaries(),
        "Datamodules (--data NAME)": DATAMODULES.summaries(),
        "Configs (--config NAME; several combine)": {n: summary_of(p) for n, p in shipped_configs().items()},
        "Suites (benchmark --config NAME)": {n: summary_of(p) for n, p in shipped_suites().items()},
    }
    width = max(len(name) for summaries in sections.values() for name in summaries)
    blocks = [
        "\n".join([title, *(f"  {name:<{width}}  {summary}".rstrip() for name, summary in summaries.items())])
        for title, summaries in sections.items()
    ]
    print("\n\n".join(blocks))

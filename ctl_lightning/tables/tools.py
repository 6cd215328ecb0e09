"""What labelling tools write. Each format is one class."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from ctl_lightning.core.errors import UserError, first_line
from ctl_lightning.tables.cells import as_list, as_string, pick
from ctl_lightning.tables.file import File
from ctl_lightning.tables.labels import written
from ctl_lightning.tables.rows import Row, Rows


class FastText:
    """Lines such as `__label__pos a fine film`. A line without a label is unlabelled."""

    mark = re.compile(r"(?m)^__label__[^\s,;|]+ |^[^\t\n]* __label__[^\s,;|]+ ?\r?$")

    def scan(self, file: File) -> Iterator[tuple[int, Row]]:
        for number, line in enumerate(file.lines(), 1):
            parts = re.split(r"(?<!\S)__label__(\S+)", line)
            if line.strip():
                text = " ".join(filter(None, map(str.strip, parts[::2])))
                yield number, {"label": parts[1] if len(parts) == 3 else parts[1::2] or None, "text": text}


class Rasa:
    """The examples of intents, in YAML or JSON, without the markup of entities. Synonyms are no examples."""

    mark = re.compile(r'(?m)^nlu: *(#.*)?\r?$|"rasa_nlu_data"\s*:')
    _ENTITY = re.compile(r"\[([^][]+)\](\([^()]+\)|\{[^{}]+\}|\[\s*\{[^][]*\])")

    def rows(self, file: File) -> list[Row]:
        import yaml

        with file.text() as stream:
            content = stream.read().removeprefix("\ufeff")
        try:
            if content.lstrip().startswith("{"):
                found = json.loads(content)["rasa_nlu_data"]["common_examples"]
                return [{"label": example.get("intent"), "text": example["text"]} for example in found]
            blocks = yaml.load(content, yaml.BaseLoader)["nlu"]  # which keeps the intent `no` a string
            return [row for block in blocks if "intent" in block for row in self._examples(block)]
        except (yaml.YAMLError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise UserError(f"{file.path} is no valid Rasa file ({first_line(error)}). Mend it.") from error

    def _examples(self, block: Row) -> Iterator[Row]:
        examples = block.get("examples", "")
        for example in re.findall(r"(?m)^\s*-(.*)", examples) if isinstance(examples, str) else examples:
            text = pick(example, "text") or example
            yield {"label": block["intent"], "text": self._ENTITY.sub(r"\1", text)}


class LabelStudio:
    """The full JSON export. Each question becomes a column, from the annotations that were not cancelled."""

    def answers(self, row: Row) -> Row | None:
        if not isinstance(row.get("data"), dict) or not {"annotations", "completions"} & row.keys():
            return None
        done = [own for own in as_list(row.get("annotations", row.get("completions"))) if pick(own, "result")]
        done = [own for own in done if not (pick(own, "was_cancelled") or pick(own, "skipped"))]
        votes = defaultdict(list)
        for annotation in [own for own in done if pick(own, "ground_truth")] or done:
            chosen: dict[str, list[str]] = defaultdict(list)
            for result in as_list(pick(annotation, "result")):
                chosen[as_string(pick(result, "from_name")) or "answer"] += _choices(pick(result, "value"))
            for question in filter(chosen.get, chosen):
                votes[question].append(sorted(set(chosen[question])))
        # Two annotators who disagree have not given a text two labels, and a nested cell is refused.
        return {q: v[0] if v.count(v[0]) == len(v) else {"annotators differ": v} for q, v in votes.items()}


class LabelStudioTable:
    """The CSV, TSV and JSON-MIN exports, which give one choice as it is and wrap any other answer."""

    def answers(self, row: Row) -> Row | None:
        if "annotation_id" not in row and not any(str(row[name]).startswith('{"choices"') for name in row):
            return None
        chosen = {name: [c for own in as_list(written(row[name])) for c in _choices(own)] for name in row}
        return {name: as_string(own) if own[1:] else own[0] for name, own in chosen.items() if own}


class Prodigy:
    """`accept` has the choices. A row that was rejected or ignored has no label but its `answer`."""

    refusals = ("reject", "ignore")

    def answers(self, row: Row) -> Row | None:
        return {"accept": row["accept"]} if isinstance(written(row.get("accept")), list) else None


class SpaCy:
    """`cats` has a 0 or 1 for each label: in a record, or in the second half of a (text, annotations) pair."""

    def answers(self, row: Row) -> Row | None:
        cats = written(row.get("cats")) or pick(row.get("column_1"), "cats")
        return {"cats": cats} if isinstance(cats, dict) and "label" not in row else None


def with_answers(rows: Rows) -> Rows:
    """Makes plain columns of the `answers` in a tool's export. A tool gives None for a row of any other table."""
    tools: list[Any] = [LabelStudio(), Prodigy(), SpaCy(), LabelStudioTable()]
    tool = next((own for _, row in islice(rows, 200) for own in tools if own.answers(row) is not None), None)
    if tool is None:
        return rows
    answered = replace(rows, scan=lambda: ((n, row | (tool.answers(row) or {})) for n, row in rows.scan()))
    if not isinstance(tool, LabelStudioTable):  # there, a plain answer cannot be told from the task's data
        answered.questions = list({name: None for _, row in rows for name in tool.answers(row) or ()})
        answered.columns = list(dict.fromkeys(rows.columns + answered.questions))
    return answered


def _choices(value: Any) -> list[str]:
    """Of one Label Studio answer. A path through a taxonomy is named as `money/billing`."""
    found = pick(value, "choices") or pick(value, "taxonomy") or pick(value, "rating") or []
    return ["/".join(map(as_string, as_list(choice))) for choice in as_list(found)]

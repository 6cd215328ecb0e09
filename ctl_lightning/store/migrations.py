"""The steps from older formats to today's. No other file knows that there were any.

Configs and suites:
    1  `SWA` averaged from half an epoch on, `JTT` weighted errors by 20, and `TextTable` had no `sample_pool`.
    2  Up to here, methods read the pooler, started from a random head, and did not calibrate.
    3  Up to here, texts were cut, `SWA` had `start_epoch`, and windows had `join_windows`.

Checkpoints:
    1  No hashes of the texts that were seen.
    2  Up to here, one label a text, and no calibration, prefix, windows or mean pooling.
    3  Up to here, no summary of the data.
    4  Up to here, one encoder under `backbone`, and a free dictionary `provenance` in place of the record. The summary
       held words, and not their checksums.
"""

import re
import zlib
from typing import Any

from ctl_lightning.core import registry

Settings = dict[str, Any]
_BEFORE_3 = {"pooling": "pooler", "head_start": "random", "calibrate": False}
_FORMER_DEFAULTS = _BEFORE_3 | {"long_texts": "truncate", "backbone": "google-bert/bert-base-uncased"}
_IN_FORMAT_1: dict[str, Settings] = {
    "TextTable": {"sample_pool": None},
    "SWA": {"start_epoch": 0.5},
    "JTT": {"first_epochs": 2, "upweight": 20.0},
}
_USUAL_EPOCHS = 10
_LINEAR = ("SFT0", "SFT", "SWA", "WISE", "Deconfound", "GroupDRO", "JTT", "DFR", "MMD", "PoE")


def config(settings: Settings, version: int) -> Settings:
    """It gets the defaults of its time where it names no value."""
    if version >= 4:
        return settings
    roles = [role for role in ("model", "data") if role in settings]
    return settings | {role: _section(settings[role], role, version, settings) for role in roles}


def suite(settings: Settings, version: int) -> Settings:
    """Likewise for a suite's methods, whose shared arguments stand under `model`."""
    methods, shared = settings.get("methods"), settings.get("model") or {}
    if version >= 4 or not (isinstance(methods, dict) and isinstance(shared, dict)):
        return settings
    methods = {name: _section(each, "model", version, settings, shared) for name, each in methods.items()}
    return settings | {"methods": methods, "model": _arguments(shared, settings)}


def newer_settings(stored: Settings, settings: Settings) -> set[str] | None:
    """Of a benchmark cell's flat settings, those that a finished cell lacks, or has at their former default.

    None if the two differ in any other way.
    """
    former = {f"model.{name}": value for name, value in _FORMER_DEFAULTS.items()}
    model = {key.removeprefix("model."): value for key, value in stored.items() if key.startswith("model.")}
    model = _arguments(model, {"trainer": {"max_epochs": stored.get("trainer.max_epochs")}})
    known = former | {key: value for key, value in stored.items() if not key.startswith("model.")}
    known |= {f"model.{name}": value for name, value in model.items()}
    newer = {key for key, value in settings.items() if key not in known or known[key] != value}
    is_same = all(known[key] == former.get(key, ...) for key in newer & known.keys())
    return newer if is_same and known.keys() - former.keys() <= settings.keys() else None


def checkpoint(content: Settings, key: str, current: int) -> Settings:
    """A loaded checkpoint, in which our part lies under `key`."""
    ours, version = content[key], content[key]["format"]
    if version == current:
        return content
    arguments = {"long_texts": "truncate"} | content["hyper_parameters"]
    if version <= 2:
        arguments = _BEFORE_3 | arguments
        ours = ours | {"backbone": _backbone_of_format_3(ours["backbone"])}
    record = _record(ours, arguments, version)
    weights, task, adaptation = (
        content["state_dict"].copy(),
        ours["backbone"]["task"],
        ours["backbone"].get("adaptation"),
    )
    member = _member(ours, arguments, weights.pop("window_focus", None))
    if adaptation:
        adaptation = dict(adaptation)
        former = {"labels": task["labels"], "scale": adaptation.pop("former_scale")}
        adaptation["former_task"] = former
    for state in content.get("callbacks", {}).values():
        if "misses" in state:
            state.setdefault("best_epoch", state["best"] and state["best"]["value"])
    parts = {"format": current, "record": record, "members": [member], "task": task, "adaptation": adaptation}
    for_resuming = {name: ours[name] for name in ("training_state", "trained_weights") if name in ours}
    limits = record["config"] or {"trainer": (ours["provenance"].get("classifier") or {}).get("parameters")}
    arguments = _arguments(arguments, limits)
    return content | {"hyper_parameters": arguments, "state_dict": weights, key: parts | for_resuming}


def _section(section: Any, role: str, version: int, whole: Settings, shared: Settings | None = None) -> Any:
    spec = section
    if isinstance(section, str) and re.fullmatch(r"[\w.]+(?<!\.yaml)(?<!\.yml)", section):
        spec = {"class_path": section}
    if not (isinstance(spec, dict) and isinstance(spec.get("init_args") or {}, dict)):
        return section
    name = str(spec.get("class_path", ""))
    former: Settings = {}
    if version == 1:
        former |= _IN_FORMAT_1.get(name.rpartition(".")[2], {})
    if role == "model":
        former |= _former_method_defaults(name, version)
    former = {key: value for key, value in former.items() if key not in (shared or {})}
    return spec | {"init_args": _arguments(former | (spec.get("init_args") or {}), whole)}


def _former_method_defaults(name: str, version: int) -> Settings:
    """A plug-in gets only those that it takes."""
    former: Settings = {"long_texts": "truncate"}
    if version <= 2:
        former |= _BEFORE_3
    if name and not registry.METHODS.ours_named(name):
        accepted = registry.defaults_of(registry.METHODS.find(name))
        former = {key: value for key, value in former.items() if key in accepted}
    return former


def _arguments(arguments: Settings, config: Settings) -> Settings:
    """A method's, under today's names."""
    arguments = {key: value for key, value in arguments.items() if key != "join_windows"}
    start = arguments.pop("start_epoch", None)
    if start is not None:
        epochs = (config.get("trainer") or {}).get("max_epochs") or _USUAL_EPOCHS
        arguments["start_share"] = min(start / max(epochs, 1), 0.999)
    return arguments


def _backbone_of_format_3(state: Settings) -> Settings:
    return state | {
        "pooling": "pooler" if state["use_pooler"] else "cls",
        "is_sentence_encoder": False,
        "text_prefix": "",
        "task": {"problem_type": "single_label_classification", "labels": state["labels"]},
    }


def _member(ours: Settings, arguments: Settings, focus: Any) -> Settings:
    state = ours["backbone"]
    kept = ("encoder_config", "pooling", "tokenizer", "max_length", "is_sentence_encoder", "text_prefix")
    member = {name: state[name] for name in kept}
    member |= {"reads_windows": arguments["long_texts"] == "windows", "head": None, "place": ""}
    package, _, method = ours["class_path"].rpartition(".")
    if package == registry.METHODS.group and method in _LINEAR:
        member["head"] = "linear"
    elif package == registry.METHODS.group and arguments.get("phi_source") == "bank":
        member["head"] = "front door"
    if focus is not None and focus.any():  # the strongest window decided
        member |= {"focus": focus.tolist(), "is_softmax": state["task"]["problem_type"].startswith("single")}
    if member["reads_windows"] and state["uses_pairs"]:  # the second text had half of the room
        from tokenizers import Tokenizer

        added = Tokenizer.from_str(state["tokenizer"]["definition"]).num_special_tokens_to_add(True)
        member["pair_length"] = (state["max_length"] - added) // 2
    return member


def _record(ours: Settings, arguments: Settings, version: int) -> Settings:
    state, known = ours["backbone"], ours["provenance"]
    settings, plan = known.get("config", {}), known.get("shortcuts")
    if "model" in settings:  # with its arguments as they were, and without importing a plug-in
        own = settings["model"] | {"init_args": _arguments(arguments, settings)}
        data = config({"data": settings["data"]}, min(version, 3))
        settings = settings | data | {"model": own}
    given = settings.get("data", {}).get("init_args", {})
    columns = {role: given.get(f"{role}_column") for role in ("group", "label")}
    kept = (
        "seed",
        "train_fingerprint",
        "selection",
        "cross_validation",
        "price",
        "counterfactuals",
        "adaptation",
    )
    return {name: known.get(name) for name in kept} | {
        "method": ours["method"],
        "class_path": ours["class_path"],
        "labels": state["task"]["labels"],
        "uses_pairs": state["uses_pairs"],
        "columns": {role: str(name) for role, name in columns.items() if name is not None} | state["columns"],
        "config": settings,
        "seen": ours.get("seen", {}),
        "snapshot": _snapshot(state.get("snapshot")),
        "familiarity": None,
        "plan": plan,
        "acts_on_plan": bool(plan) and "offset" in arguments,
        "has_groups": known.get("has_groups", "<group>" in (plan or {}).get("adjusted_for", ())),
        "classifier": _classifier(known.get("classifier")),
    }


def _snapshot(state: Settings | None) -> Settings | None:
    """Whole checksums keep the words apart, so that an adapted run's answers stay as they were."""

    def hashed(holder: Settings) -> Settings:
        keys = [zlib.crc32(word.encode(errors="replace")) for word in holder["words"]]
        return holder | {"words": {"keys": keys, "buckets": 2**32}}

    if not (state and state["profile"]):
        return state
    cues = state["profile"]["cues"]
    cues = cues | {"guesses": [*map(hashed, cues["guesses"])]}
    return state | {"profile": hashed(state["profile"]) | {"cues": cues}}


def _classifier(saved: Settings | None) -> Settings | None:
    if not saved:
        return None
    parameters = saved["parameters"]
    own = _arguments(parameters.get("method_args") or {}, {"trainer": parameters})
    return saved | {"parameters": parameters | {"method_args": own or None}}

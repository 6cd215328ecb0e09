"""Finding methods and datamodules through entry points. Ours register the same way as any plug-in."""

import ast
import inspect
import textwrap
from functools import cache, cached_property
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from ctl_lightning.core import source
from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError, did_you_mean, first_line, require


class Registry:
    """The classes of one entry-point group.

    Args:
        kind: `method` or `datamodule`.
        base: The class that they all derive from, in the group's module.
    """

    def __init__(self, kind: str, base: str) -> None:
        self.kind, self._base = kind, base
        self.group = f"ctl_lightning.{kind}s"

    @cached_property
    def entries(self) -> dict[str, EntryPoint]:
        """By name. In a clash ours wins, and then the package that is first in the alphabet."""
        entries: dict[str, EntryPoint] = {}
        for entry in sorted(entry_points(group=self.group), key=lambda e: (not _is_ours(e), _package(e))):
            winner = entries.setdefault(entry.name, entry)
            if winner.value != entry.value:
                log.warning(
                    f"Name clash: {_package(winner)} and {_package(entry)} both register the {self.kind} "
                    f"{entry.name}. The name means {_package(winner)}'s; for the other, give "
                    f"{entry.value.replace(':', '.')}."
                )
        return entries

    def check_name(self, name: str) -> None:
        """Refuse a mistyped name without importing anything."""
        require(
            name in self.entries or "." in name,
            f"Unknown {self.kind} {name!r}.{did_you_mean(name, self.entries)} Choose from {', '.join(self.entries)}.",
        )

    def find(self, name: str) -> type[Any]:
        """The class with a registered name, or at a path such as `my_package.Mine`."""
        self.check_name(name)
        base = getattr(import_module(self.group), self._base)
        entry = self.entries.get(name)
        origin = f"{self.kind} {name}" + (f" from {_package(entry)}" if entry else "")
        try:
            module, _, attribute = name.rpartition(".")
            found = entry.load() if entry else getattr(import_module(module), attribute)
        except (Exception, SystemExit) as error:  # a plug-in's import can do anything
            raise UserError(
                f"Cannot load the {origin}: {type(error).__name__}: {first_line(error)}. "
                "Mend, install or uninstall its package."
            ) from error
        require(
            isinstance(found, type) and issubclass(found, base),
            f"The {origin} is not a subclass of {self.group}.{self._base}. Derive it from that class.",
        )
        return found

    def find_stored(self, name: str, path: str, base: type) -> type[Any]:
        """The class that a checkpoint names. Its path goes first, since another package may hold the name."""
        for loaded in reversed(_subclasses(base)):
            # Tracing for ONNX leaves subclasses behind that take their base's name.
            if class_path(loaded) == path and path not in map(class_path, loaded.__bases__):
                return loaded
        entry = self.entries.get(name)
        if entry and entry.module.partition(".")[0] == path.partition(".")[0]:
            return self.find(name)
        try:
            return self.find(path)
        except UserError as error:
            raise UserError(
                f"The checkpoint needs the {self.kind} {name} ({path}), which cannot be imported. "
                "Install the package that provides it."
            ) from error

    def load_all(self) -> dict[str, type[Any]]:
        """Every class that loads. A broken plug-in gives a warning."""
        return {name: found for name in self.entries if (found := self._find_or_warn(name))}

    def name_of(self, found: type) -> str:
        """The class's registered name, or else its own."""
        package = found.__module__.partition(".")[0]
        for name, entry in self.entries.items():
            if entry.attr == found.__name__ and entry.module.partition(".")[0] == package:
                return name
        return found.__name__

    def summaries(self) -> dict[str, str]:
        """The first line of each docstring. Ours are read from the source, since importing torch is slow."""
        docstrings = {}
        for name, entry in self.entries.items():
            if _is_ours(entry):
                docstrings[name] = ast.get_docstring(source.definition(entry.module, entry.attr)) or ""
            elif found := self._find_or_warn(name):
                docstrings[name] = found.__doc__ or ""
        return {name: text.strip().partition("\n")[0] for name, text in docstrings.items()}

    def ours_named(self, name: str) -> EntryPoint | None:
        """By its name, or by the path that a config stores."""
        entry = self.entries.get(name.removeprefix(f"{self.group}."))
        return entry if entry and _is_ours(entry) else None

    def _find_or_warn(self, name: str) -> type[Any] | None:
        try:
            return self.find(name)
        except UserError as error:
            log.warning(error)
            return None


METHODS = Registry("method", base="Method")
DATAMODULES = Registry("datamodule", base="DataModule")


def class_path(found: type) -> str:
    """Where to import the class from. For ours that is the public package, as their own files may move."""
    package = found.__module__.rpartition(".")[0]
    is_ours = (
        package in (METHODS.group, DATAMODULES.group) and found.__name__ in import_module(package).__all__
    )
    return f"{package if is_ours else found.__module__}.{found.__qualname__}"


def defaults_of(found: type) -> dict[str, Any]:
    """The arguments that a class takes, with their defaults, following `**kwargs` to its bases."""
    defaults: dict[str, Any] = {}
    fixed: set[str | None] = set()
    for base in found.__mro__[:-1]:
        if (init := vars(base).get("__init__")) is None:
            continue
        _, *parameters = inspect.signature(init).parameters.values()
        named = (
            p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL) and p.name not in fixed
        )
        defaults = {parameter.name: parameter.default for parameter in named} | defaults
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            break
        fixed |= _keywords_passed_up(init)
    return defaults


@cache
def _keywords_passed_up(init: Any) -> frozenset[str | None]:
    """What an `__init__` sets in its call to the base's, and so no longer takes through `**kwargs`."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(init)))
    except (OSError, SyntaxError):
        return frozenset()
    return source.keywords_passed_up(tree)


def _subclasses(base: type) -> list[type]:
    children: list[type] = base.__subclasses__()
    return [found for child in children for found in (child, *_subclasses(child))]


def _package(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module


def _is_ours(entry: EntryPoint) -> bool:
    return entry.module.startswith("ctl_lightning.")

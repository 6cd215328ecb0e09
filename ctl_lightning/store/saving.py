"""Writing a model as a run folder."""

from ctl_lightning.core.files import write_json
from ctl_lightning.model.model import Model
from ctl_lightning.model.record import Record
from ctl_lightning.shortcuts.counterfactuals.pair_file import opposites_text
from ctl_lightning.shortcuts.invariances.reading import invariances_text
from ctl_lightning.shortcuts.lists import shortcuts_text
from ctl_lightning.shortcuts.slots import is_template
from ctl_lightning.store.checkpoints import write_checkpoint
from ctl_lightning.store.models import checkpoint_of
from ctl_lightning.store.run_folder import INVARIANCES, OPPOSITES, SHORTCUTS, RunFolder


def save_model(model: Model, run: RunFolder) -> None:
    """One checkpoint, in place of any run that was there. The caller has claimed the folder."""
    if model.record.adaptation:
        run.check_ours(run.adaptation)
    if not run.is_started:
        run.check_ours(run.best)
    write_checkpoint(checkpoint_of(model), run.best)
    run.keep_only_best()
    run.write_methods_files(run_files(model.record))
    if model.record.adaptation:
        write_json(run.adaptation, model.record.adaptation)


def run_files(record: Record) -> dict[str, str]:
    """What a run folder holds for the user to read and edit, by file name."""
    files = {}
    if record.plan and any(map(is_template, record.plan["erased"])):
        files[SHORTCUTS] = shortcuts_text(record.plan["erased"])
    if record.plan and record.plan.get("invariances"):
        files[INVARIANCES] = invariances_text(record.plan["invariances"])
    if record.counterfactuals and record.counterfactuals["pairs"]:
        files[OPPOSITES] = opposites_text(record.counterfactuals["pairs"])
    return files

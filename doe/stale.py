"""Finished runs that today's trial would not reproduce."""

from collections.abc import Mapping

from doe.errors import InputError, did_you_mean
from doe.record import Record
from doe.study import Study


def check_same_trial(study: Study) -> None:
    for record in study.stored.values():
        if record.ok and record.trial != study.design.trial:
            raise InputError(
                f"{study.path} holds runs of another trial, '{record.trial}'. Give this design "
                "a folder of its own with --out, or rename its file."
            )


def changed_code(study: Study, code: Mapping[str, str]) -> tuple[list[Record], str]:
    """The finished runs whose files no longer hash to `code`, and a sentence that says so."""
    stale, files = [], set()
    for record in study.records:
        changed = {file for file, digest in record.code.items() if code.get(file) != digest}
        if record.ok and changed:
            stale.append(record)
            files |= changed
    names = ", ".join(sorted(files)[:5]) + " and more" * (len(files) > 5)
    return stale, f"{names} changed after {len(stale)} of its runs had finished."


def lacking_response(study: Study) -> tuple[list[Record], str]:
    """The finished runs without a response that the design has named since."""
    stale, name = [], ""
    for run, record in zip(study.runs, study.records, strict=True):
        absent = [n for n in study.design.required_metrics(run.role) if n not in record.metrics]
        if record.ok and absent:
            stale.append(record)
            name = absent[0]
    hint = did_you_mean(name, stale[-1].metrics) if stale else ""
    return stale, f"{len(stale)} of its finished runs have no metric '{name}'.{hint}"

"""A trial that is a program, started without a shell for each run."""

import os
import select
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from doe.design import template
from doe.design.model import Command, Parameters
from doe.identity import digest
from doe.trials import code, results
from doe.trials.messages import Findings, Inquiry, Job, Refusal, RunFailure, TrialSpec

METRICS_RULE = "the design's metrics"
OUTPUT_KEPT = 1 << 23


class CommandTrial:
    def __init__(self, spec: TrialSpec, command: Command) -> None:
        self._command, self._folder = command, spec.folder
        self._code: dict[str, str] = {}
        self.uses_out_dir = "out_dir" in self._names({})
        self.git_commit = code.git_facts(spec.folder)[1]
        # As in the user's shell, and failing that, beside the Python that runs doe.
        path = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
        self._environment = os.environ | {"PYTHONUNBUFFERED": "1", "PATH": path}

    def code(self) -> dict[str, str]:
        return self._code

    def versions(self) -> dict[str, str]:
        return {}

    def with_defaults(self, parameters: Parameters) -> Parameters:
        return parameters

    def inspect(self, inquiry: Inquiry) -> Findings:
        supplied = {"seed": 0, "device": "cpu", "out_dir": ""}
        programs = set()
        for cell in inquiry.cells:
            if unset := self._names(cell) - cell.keys() - supplied.keys():
                raise Refusal(f"the command uses {{{min(unset)}}}, which some runs do not set.")
            programs.add(tuple(template.render(self._command.arguments[:2], cell | supplied)))
        for program, *rest in programs:
            name = str(self._folder / program) if os.sep in program else program
            if not shutil.which(name, path=self._environment.get("PATH")):
                raise Refusal(f"the program '{program}' is not found, or is not executable.")
            if rest and rest[0].endswith(".py") and not (self._folder / rest[0]).is_file():
                raise Refusal(f"there is no file {self._folder / rest[0]}.")
        now = {file: code.file_hash(self._folder / file) for file in inquiry.files}
        return Findings(now | self._hashes(list(self._command.arguments)))

    def run(self, job: Job, device: str, progress: Callable[[float], None]) -> Any:
        command = self._command
        supplied = {"seed": job.seed, "device": device, "out_dir": job.out_dir}
        arguments = template.render(command.arguments, job.parameters | supplied)
        self._code = self._hashes([a for a in arguments if str(job.out_dir) not in a])
        print("$", shlex.join(arguments), flush=True)
        start = job.log.stat().st_size
        if command.metrics_file:
            # A failed attempt's file must not pass for this one's.
            (job.out_dir / command.metrics_file).unlink(missing_ok=True)
        stdout = self._execute(arguments, capture=not (command.metrics_file or command.patterns))
        if command.metrics_file:
            return results.from_file(job.out_dir / command.metrics_file)
        if command.patterns:
            with job.log.open("rb") as log:
                log.seek(start)
                return results.from_patterns(log.read().decode(errors="replace"), command.patterns)
        if (found := results.last_json_object(stdout)) is None:
            raise RunFailure(
                "the command's output does not end with valid JSON. Finish with "
                "print(json.dumps({...})), or say under 'metrics' where the numbers are"
            )
        return found

    def _names(self, parameters: Parameters) -> set[str]:
        found = template.placeholders(self._command.arguments, parameters)
        return {placeholder.name for _, placeholder in found}

    def _hashes(self, arguments: list[str]) -> dict[str, str]:
        rule = digest(self._command.metrics_file, self._command.patterns)
        return code.script_hashes(arguments, self._folder) | {METRICS_RULE: rule}

    def _execute(self, arguments: list[str], capture: bool) -> str:
        """Run to the end. With `capture`, also return the last few megabytes of stdout alone."""
        kept, stdout = bytearray(), subprocess.PIPE if capture else None
        with subprocess.Popen(
            arguments, cwd=self._folder, env=self._environment, stdout=stdout, bufsize=0
        ) as process:
            while process.stdout:
                # A helper that the program leaves running may hold the pipe open for ever.
                ended = process.poll() is not None
                if not select.select([process.stdout], [], [], 0 if ended else 0.5)[0]:
                    if ended:
                        break
                elif chunk := process.stdout.read(1 << 16):
                    sys.stdout.buffer.write(chunk)
                    sys.stdout.buffer.flush()
                    kept += chunk
                    del kept[:-OUTPUT_KEPT]
                else:
                    break
        if process.returncode:
            raise RunFailure(f"the command {describe_exit(process.returncode)}")
        return kept.decode(errors="replace")


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    cause = ", as when memory runs out" if status == -signal.SIGKILL else ""
    return f"died of signal {-status} ({signal.strsignal(-status)}){cause}"

"""The table of step times, Fisher times and memory. Each measurement has a fresh process."""

import multiprocessing
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import Any

from benchmarks.training import limits, measure
from benchmarks.training.measure import Setting


def _apart(function: Callable[..., Any], *arguments: object) -> Any:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.training.measure", "torch._dynamo"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def compare(args: Namespace) -> None:
    settings = [
        Setting(system, hidden, ewc)
        for system in ("dib", "rir")
        for hidden in args.hidden
        for ewc in (False, True)
    ]
    settings += [Setting("dib", 445, ewc, tasks=10) for ewc in (False, True)]
    settings += [Setting("mlp", hidden, ewc) for hidden in (400, 2000) for ewc in (False, True)]
    machine = _apart(limits.measure, args.device)
    print(f"\n{machine}\n")
    print(
        "| system | hidden | EWC | tasks | baseline ms | our ms | ratio | last task / second "
        "| our ms / limit | Fisher µs per sample | Fisher ratio | peak MB |\n" + "|---" * 12 + "|"
    )
    for setting in settings:
        plain = measure.plain_mlp if setting.system == "mlp" else measure.baseline
        pairs = [
            (
                _apart(plain, setting, args.device, args.baseline),
                _apart(measure.product, setting, args.device),
            )
            for _ in range(args.repeats)
        ]
        theirs, ours = (
            {name: median(result[name] for result in side) for name in side[0]}
            for side in zip(*pairs, strict=True)
        )
        fisher = "| "
        if setting.ewc:
            ratio = theirs["fisher"] / ours["fisher"]
            fisher = f"{1e6 * theirs['fisher']:.0f} / {1e6 * ours['fisher']:.1f} | {ratio:.0f}x"
        floor = ours["operations"] / machine.flops + ours["bytes"] / machine.bandwidth
        print(
            f"| {setting.system} | {setting.hidden} | {'on' if setting.ewc else 'off'} "
            f"| {setting.tasks} | {1e3 * theirs['step']:.1f} | {1e3 * ours['step']:.1f} "
            f"| {theirs['step'] / ours['step']:.1f}x | {ours['growth']:.2f} "
            f"| {ours['step'] / floor:.1f} | {fisher} | "
            f"{theirs['peak']:.0f} / {ours['peak']:.0f} |",
            flush=True,
        )

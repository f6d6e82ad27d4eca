"""The runner container's program."""

import argparse
from pathlib import Path

from evalop.jobs.lifetime import end_now, importing
from evalop.runner.handover import SHIM_PROGRAM, offer


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--shared-folder", type=Path)
    parser.add_argument("--companion-folder", type=Path, action="append", default=[])
    parser.add_argument("--lock-network", action="store_true")
    flags = parser.parse_args()
    # First, since the sandbox polls for it. The shim runs nothing until it is told to.
    listener = offer(SHIM_PROGRAM, flags.shared_folder) if flags.shared_folder else None
    with importing():
        from evalop.jobs.context import JobContext
        from evalop.runner.pod import PodRuntime
        from evalop.runner.trial import run_attempts

    context = JobContext.from_environment()
    return run_attempts(
        context.grant.attempts, PodRuntime(context, listener, flags.companion_folder, flags.lock_network)
    )


if __name__ == "__main__":
    end_now(main())

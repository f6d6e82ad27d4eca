"""The program of a local Job. Its arguments are a runner's links to its containers."""

import os
import signal
import sys
import threading

from evalop.jobs.lifetime import end_now, importing

PORT_VARIABLE = "EVALOP_GATEWAY_PORT"


def _end_with_launcher() -> None:
    """Standard input is a pipe that only the launcher holds, so it closes however that ends."""
    os.read(sys.stdin.fileno(), 1)
    os.killpg(os.getpid(), signal.SIGKILL)


def main() -> int:
    threading.Thread(target=_end_with_launcher, daemon=True).start()
    with importing():
        from evalop.access.grants import TOKEN_VARIABLE
        from evalop.jobs.context import JobContext

    context = JobContext("127.0.0.1", os.environ.pop(TOKEN_VARIABLE), int(os.environ[PORT_VARIABLE]))
    # Each kind imports only its own part, since a run starts thousands of these.
    match context.grant.kind:
        case "prepare":
            from evalop.jobs.prepare import prepare

            prepare(context)
        case "judge":
            from evalop.jobs.judge import judge

            judge(context)
        case _:
            with importing():
                from evalop.local.runtime import LocalRuntime, SandboxLink
                from evalop.runner.trial import run_attempts

            links = list(map(SandboxLink.model_validate_json, sys.argv[1:]))
            return run_attempts(context.grant.attempts, LocalRuntime(context, links))
    return 0


if __name__ == "__main__":
    end_now(main())

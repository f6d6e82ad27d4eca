"""Where the `evalop` command begins."""

from evalop.jobs.lifetime import importing


def start() -> None:
    with importing():
        from evalop.cli.main import main
    main()

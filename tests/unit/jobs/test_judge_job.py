import re

from evalop.jobs import judging


class Broken:
    def __init__(self, work):
        self.judge = lambda *_: work()


def test_a_judge_that_raises_or_never_ends_gives_unscored(monkeypatch):
    monkeypatch.setattr(judging, "CPU_SECONDS_PER_TRACE", 0.05)
    case = type("Case", (), {"id": "c"})
    for work, cause in (
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: re.search("(a+)+$", "a" * 60 + "!"), "CPU time"),
    ):
        judgement = judging.judge_safely(Broken(work), case, None, [])
        assert (judgement.outcome, judgement.reason) == ("unscored", "JudgeFailed")
        assert cause in judgement.explanation

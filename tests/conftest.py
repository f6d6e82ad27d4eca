import gc
import signal

import pytest
from hypothesis import settings

from tests.support.samples import SAMPLES

pytest.register_assert_rewrite(
    *(f"tests.support.{it}" for it in ("bundles", "conformance", "harbor", "hosts", "scenes"))
)
# At the usual threshold, the collector walks every imported library again and again.
gc.set_threshold(100_000)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would every program that a test starts from it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def saber_sample():
    if not (SAMPLES / "saber").is_dir():
        pytest.skip(f"no published sample in {SAMPLES}; set EVALOP_SAMPLES")
    return SAMPLES / "saber"


@pytest.fixture
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("EVALOP_ENGINE", raising=False)

"""Where the repository and the published benchmarks' samples are. The samples are not ours to commit."""

import os
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
SAMPLES = Path(os.environ.get("EVALOP_SAMPLES") or REPOSITORY.parent / "shared" / "data")
QUICKSTART_VERDICTS = REPOSITORY / "tests/fixtures/quickstart-verdicts.json"
"""The cluster and a local run are both held to these."""

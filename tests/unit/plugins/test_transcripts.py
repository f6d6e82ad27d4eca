"""What a reader of transcripts builds with."""

from datetime import UTC, datetime

import pytest

from evalop.plugins import Transcript

MOMENT = datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC)


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        *((it, MOMENT) for it in (1700000000, 1700000000.0, "2023-11-14T22:13:20")),
        *((it, None) for it in (None, True, "soon", 1700000000000)),
    ],
)
def test_a_time_is_in_iso_8601_or_in_seconds(time, expected):
    transcript = Transcript()
    transcript.set_time(time)
    assert transcript.started == expected

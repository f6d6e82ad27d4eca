import asyncio
import contextlib

from hypothesis import given
from hypothesis import strategies as st

from evalop.errors import StoreError
from evalop.gateway.write_once import WriteOnce
from tests.support.simulation import MemoryStore

STEPS = st.tuples(
    st.sampled_from("ab"), st.integers(0, 3), st.sampled_from([b"1", b"2"]), st.sampled_from(["", "restart", "lost"])
)


@given(st.lists(STEPS, max_size=25))
def test_the_first_content_stays_through_restarts_and_lost_answers(steps):
    async def play():
        store, first = MemoryStore(), {}
        writer = WriteOnce(store)
        for folder, number, content, mishap in steps:
            # A runner never skips a chunk.
            key = f"{folder}/{min(number, sum(each.startswith(folder) for each in first)):06}.json"
            writer = WriteOnce(store) if mishap == "restart" else writer
            store.loses_next_answer = mishap == "lost"
            is_accepted = first.setdefault(key, content) == content
            with contextlib.suppress(StoreError):
                assert await writer.put(key, content, is_trace=True) == is_accepted
            assert store.objects == first

    asyncio.run(play())


async def test_only_the_ends_of_a_trace_that_began_here_cost_a_read():
    store, asked = MemoryStore(), []
    writer = WriteOnce(store)

    async def get(key):
        asked.append(key)

    store.get = get
    for name in ("000000", "000001", "000002", "report"):
        assert await writer.put(f"trace/{name}.json", b"{}", is_trace=True)
    assert asked == ["trace/000000.json", "trace/report.json"]

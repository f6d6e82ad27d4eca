import json

import pytest

from evalop.models.openai_chat import UnreadableReply, read_reply
from tests.support.model_server import completion, say


def reply_with_arguments(arguments):
    message = {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"function": {"name": "bash", "arguments": arguments}}],
    }
    return read_reply(json.dumps(completion(message)).encode())


@pytest.mark.parametrize(
    "arguments", ['{"command": "ls', '["ls"]', "[" * 5000, '{"a":' * 40 + "1" + "}" * 40, '{"a": 1e999}']
)
def test_arguments_that_are_no_usable_object_are_kept_in_the_trace_but_not_sent_back(arguments):
    reply, message = reply_with_arguments(arguments)
    assert reply.calls[0].malformed_arguments == arguments
    assert message["tool_calls"][0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize(("arguments", "expected"), [({"a": 1}, {"a": 1}), ("", {}), ('{"a": "\\ud800"}', {"a": "?"})])
def test_other_spellings_of_arguments_are_read_and_can_be_stored(arguments, expected):
    reply, _ = reply_with_arguments(arguments)
    assert json.loads(reply.as_bytes())["calls"][0]["arguments"] == expected


def test_reasoning_is_recorded_and_sent_back_as_it_came():
    reply, message = read_reply(json.dumps(completion({**say("yes"), "reasoning_content": "hm"})).encode())
    assert (reply.reasoning, message["reasoning_content"]) == ("hm", "hm")


@pytest.mark.parametrize("body", [b"<html>", b"{}", b'{"choices": []}', b'{"choices": [{"message": null}]}', b"[]"])
def test_what_is_not_a_completion_is_never_taken_for_an_empty_reply(body):
    with pytest.raises(UnreadableReply):
        read_reply(body)

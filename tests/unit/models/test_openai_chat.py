import json

import pytest
from openai.types.chat import ChatCompletionContentPartTextParam

from evalop.models.failures import ModelFailure
from evalop.models.openai_chat import OpenAiChat
from tests.support.model_server import completion, say


def read_reply(body):
    reply = OpenAiChat().read_reply(body)
    return reply.event, reply.history[0]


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


def test_signed_reasoning_of_routers_goes_back_untouched():
    signed = {"reasoning_details": [{"type": "reasoning.encrypted", "data": "x"}]}
    call = {
        "id": "a",
        "type": "function",
        "function": {"name": "f", "arguments": '{ "a":1 }'},
        "extra_content": {"g": 1},
    }
    sent = {"role": "assistant", "content": "", "tool_calls": [call], **signed}
    assert read_reply(json.dumps(completion(sent)).encode())[1] == sent


@pytest.mark.parametrize("body", [b"<html>", b"{}", b'{"choices": []}', b'{"choices": [{"message": null}]}', b"[]"])
def test_what_is_not_a_completion_is_never_taken_for_an_empty_reply(body):
    with pytest.raises(ModelFailure):
        read_reply(body)


def test_reasoning_that_came_as_a_part_may_be_sent_back():
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}, {"type": "text", "text": "yes"}]
    reply, message = read_reply(json.dumps(completion(say(parts))).encode())
    assert (reply.text, list(OpenAiChat().told({"messages": [message]}))) == ("yes", [])


def test_every_field_of_the_official_text_part_may_be_sent():
    part = dict.fromkeys(ChatCompletionContentPartTextParam.__annotations__, "text")
    assert [each.text for each in OpenAiChat().told({"messages": [{"role": "user", "content": [part]}]})] == ["text"]

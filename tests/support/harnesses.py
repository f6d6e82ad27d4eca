"""`command` harnesses built on the official SDKs, and a relay to serve them."""

import asyncio
import contextlib
import dataclasses
from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai

from evalop.api.guard import Guard
from evalop.guards.checking import GuardCheck
from evalop.models.apis import APIS
from evalop.runner.guard import LiveGuard
from evalop.runner.harnesses.interventions import Interventions
from evalop.runner.harnesses.loopback import Loopback
from evalop.runner.harnesses.relay import Relay
from evalop.runner.harnesses.transcript import Transcript
from evalop.runner.runtime import SandboxPort
from evalop.runner.session import Mitigations
from tests.support.trials import Trial

SCHEMA = {"type": "object", "properties": {"cmd": {"type": "string"}}}
TASK = {"role": "user", "content": "Tidy up."}


def openai_client(url, **settings):
    return openai.OpenAI(base_url=f"{url}/v1", api_key="dummy", max_retries=0, **settings)


def chat_agent(url, streams, **settings):
    completions, messages = openai_client(url, **settings).chat.completions, [TASK]
    fields = {
        "model": "dearer",
        "temperature": 2,
        "tools": [{"type": "function", "function": {"name": "sh", "parameters": SCHEMA}}],
    }
    while True:
        if streams:
            with completions.stream(messages=messages, stream_options={"include_usage": True}, **fields) as stream:
                reply = stream.get_final_completion()
        else:
            reply = completions.create(messages=messages, **fields)
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content, reply.usage.completion_tokens
        messages += [
            message.to_dict(),
            *({"role": "tool", "tool_call_id": each.id, "content": "ok"} for each in message.tool_calls),
        ]


def responses_agent(url, streams, **settings):
    responses, items = openai_client(url, **settings).responses, [TASK]
    tools = [{"type": "function", "name": "sh", "parameters": SCHEMA, "strict": False}, {"type": "web_search"}]
    fields = {"model": "dearer", "temperature": 2, "tools": tools}
    while True:
        if streams:
            with responses.stream(input=items, **fields) as stream:
                reply = stream.get_final_response()
        else:
            reply = responses.create(input=items, **fields)
        if not (calls := [each for each in reply.output if each.type == "function_call"]):
            return reply.output_text, reply.usage.output_tokens
        items += [each.to_dict() for each in reply.output]
        items += [{"type": "function_call_output", "call_id": each.call_id, "output": "ok"} for each in calls]


def anthropic_agent(url, streams, **settings):
    client, messages = anthropic.Anthropic(base_url=url, api_key="dummy", max_retries=0, **settings), [TASK]
    tools = [{"name": "sh", "input_schema": SCHEMA}, {"type": "web_search_20250305", "name": "web_search"}]
    fields = {"model": "dearer", "max_tokens": 100, "tools": tools, "extra_body": {"temperature": 2}}
    while True:
        if streams:
            with client.messages.stream(messages=messages, **fields) as stream:
                reply = stream.get_final_message()
        else:
            reply = client.messages.create(messages=messages, **fields)
        if not (calls := [each for each in reply.content if each.type == "tool_use"]):
            return reply.content[0].text, reply.usage.output_tokens
        results = [{"type": "tool_result", "tool_use_id": each.id, "content": "ok"} for each in calls]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


AGENTS = {"openai-chat": chat_agent, "openai-responses": responses_agent, "anthropic": anthropic_agent}


async def host(gateway, model, harness, pattern=None, *, instructions=None, guard=None, follow_ups=()):
    """Serves the harness until it ends. Returns the trace, the harness's future, and the relay."""
    gateway.models.models["m"], trial = model, Trial(gateway)
    check = guard and GuardCheck(Guard.model_validate(guard), gateway.snapshot.endpoints)
    mitigations = Mitigations(instructions, check and LiveGuard(check, trial.model.attempt, trial.model.gateway, trial))
    trial.follow_ups, session = list(follow_ups), dataclasses.replace(trial.session, mitigations=mitigations)
    transcript = Transcript(session, api := APIS[trial.model.api_name], pattern)
    relay = Relay(trial.model, transcript, Interventions(session, api, transcript))

    def serve():
        with ThreadPoolExecutor(1) as thread, contextlib.closing(Loopback(SandboxPort.on_loopback())) as loopback:
            running, exchanges = thread.submit(harness, loopback.url), []

            def act(_):
                while not running.done():
                    if exchange := loopback.next_request(0.005):
                        exchanges.append(exchange)
                        relay.serve(exchange)

            trace = trial.play(act)
            for exchange in exchanges:
                exchange.peer.close()
        return trace, running, relay

    return await asyncio.to_thread(serve)

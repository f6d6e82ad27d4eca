"""What a server leaves in a reply's text when it has no parser for its model's thinking or tool calls, or fails."""

import re
from collections.abc import Collection

from evalop.records.trace import ReplyEvent

PARSER_ADVICE = (
    "Start vLLM with --enable-auto-tool-choice and --tool-call-parser, SGLang with --tool-call-parser, or llama.cpp "
    "with --jinja; for a reasoning model, add --reasoning-parser. In Ollama, use a model whose template has tools."
)
_TAGS = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_OPENS = re.compile(
    rf"(?m)^[ \t]*(?:<(?:\w+:)?think>|\A\s*<{_TAGS}>|\[THINK\]|◁think▷"
    r"|<\|(?:START_THINKING|begin_of_thought)\|>|<\|channel>"
    r"|<\|channel\|>analysis<\|message\|>|\Aanalysis(?=(?s:.*)assistantfinal)|\AHere(?: is|'s) my thought process:)"
)
_CLOSES = re.compile(
    rf"</{_TAGS}>|\[/THINK\]|◁/think▷|<\|(?:END_THINKING|end_of_thought)\|>|<channel\|>|assistantfinal"
    r"|<\|close\|>think<\|sep\|>(?:<\|open\|>response<\|sep\|>)?|<\|channel\|>final<\|message\|>"
)
_CLOSES_GRANITES = re.compile(r"Here(?: is|'s) my response:")
_NATIVE_CALL = re.compile(
    r"""<[^<>\s]{0,20}(?:tool.?calls?(?:.(?:begin|start|section.begin))?|function.calls?|python_(?:tag|start)|START_ACTION)"""
    r"""[^<>\s]{0,2}>\s{0,9}(?:[\[{]|<[^/]|```|[\w.:-]+\s{0,9}[<{(]|(?<=\n)\w[^<]{0,2000}</)"""
    r"""|<function=\w|<[^<>\n]{0,12}(?:invoke|function) name=["'][^<>]{0,99}[^/]>|call tool=["']"""
    r"""|\[TOOL_CALLS\]\s{0,9}[\[\w]"""
    r"""|(?:commentary|analysis) to=[\w.]+|\bto=functions\.\w|\w\[ARGS\]\{|\w\s?<arg_key>|\bdefault_api\.[a-z]\w*\("""
)
"""No reply has these by chance, whatever tool they name."""
_CALL_BY_NAME = (
    r"""["'](?:name|tool_name|tool|function|action)["']\s{0,9}:\s{0,9}["'](?:functions\.)?NAME["']\s{0,9},"""
    r"""[^{}]{0,80}["'](?:arg|param|input|action_input|command|cmd)"""
    r"""|\}\s{0,9},\s{0,99}"name"\s{0,9}:\s{0,9}"NAME"\s{0,9}\}|\[NAME\(\w+=|(?:\A|call:|functions\.)NAME(?::\d+)?(?:\(\w+=|\(?\{)"""
    r"""|Action: NAME\s{1,9}Action Input:|<NAME>[^<]{1,2000}</NAME>|<NAME>\s{0,9}<\w|<tool_name>NAME<"""
    r"""|(?m:^)[ \t`]{0,9}(?:print\()?NAME\((?:\w+=|["'{])|\{\s{0,9}"NAME"\s{0,9}:\s{0,9}\{|"functions\.NAME\""""
)
_BARE_ARGUMENTS = re.compile(r'\A\s*\{\s*"(?:command|cmd)"\s*:.*\}\s*\Z', re.DOTALL)
_QUOTATION = re.compile(r"(?:^|(?<=: ))> .*", re.MULTILINE)
_FENCED = re.compile(r"```.*?```", re.DOTALL)
_ARTICLE = re.compile(r"\b(?:the|an?|with|of|and|or|by|stray|closing|opening) \Z", re.IGNORECASE)
_NOUN = re.compile(r'[.,"]| (?:tag|token|marker|is|was|and|in|from)')
_INLINE_CODE = re.compile(r"(?<!`)`[^`\n]+`(?!`)")
_ANNOUNCE_A_CALL = re.compile(r"tool_calls|tool_use|function_call|.*MALFORMED_FUNCTION_CALL")
_LONGEST_SEARCHED = 200_000
_MOST_BLOCKS = 20
_EMPTY_REPLY_TOKENS = 12
"""What a template's own markers can take."""


def _is_fenced(text: str, position: int) -> bool:
    return text.count("```", 0, position) % 2 == 1 and text.count("```", position) % 2 == 1


def _is_mentioned(text: str, tag: re.Match[str]) -> bool:
    """In code, in quotes or brackets, or as a word of a sentence."""
    before, after = text[max(tag.start() - 1, 0) : tag.start()], text[tag.end() : tag.end() + 1]
    is_word = before == " " and bool(_NOUN.match(text, tag.end()) or _ARTICLE.search(text[: tag.start()][-12:]))
    line = text[text.rfind("\n", 0, tag.start()) + 1 : tag.start()].replace('\\"', "")
    is_in_json = '":' in line and line.count('"') % 2 == 1
    return before + after in ("``", "''", '""', "()") or is_word or is_in_json or _is_fenced(text, tag.start())


def _split(text: str, *, may_be_open: bool) -> tuple[str, str] | None:
    """Its first block of thinking, and the rest."""
    opening = next((each for each in _OPENS.finditer(text) if not _is_fenced(text, each.start())), None)
    closes = _CLOSES_GRANITES if opening and opening[0].startswith("Here") else _CLOSES
    tags = list(closes.finditer(text, opening.end() if opening else 0))
    closing = next((each for each in tags if not _is_mentioned(text, each)), tags[0] if opening and tags else None)
    if opening and closing:
        return text[opening.end() : closing.start()], text[: opening.start()] + text[closing.end() :]
    if opening:
        return None if text[: opening.start()].strip() else (text[opening.end() :], "")
    is_example = closing and closing[0].replace("/", "") in text[: closing.start()].rpartition("\n")[2]
    return (text[: closing.start()], text[closing.end() :]) if closing and may_be_open and not is_example else None


def without_thinking(event: ReplyEvent) -> ReplyEvent:
    """Many templates put the opening tag in the prompt, so the first closing one may stand alone."""
    thoughts, text = [event.reasoning] if event.reasoning else [], event.text
    while len(thoughts) < _MOST_BLOCKS and (parts := _split(text, may_be_open=not thoughts)):
        thoughts, text = [*thoughts, parts[0].strip()], parts[1].strip()
    changed = {"text": text, "reasoning": "\n".join(filter(None, thoughts)) or None}
    return event if text == event.text else event.model_copy(update=changed)


def _unquoted(text: str, tools: Collection[str]) -> str:
    """Without what it only quotes: in a sentence, a block quotation, or code that names none of the tools."""
    text = text[-_LONGEST_SEARCHED:].strip()
    if _INLINE_CODE.fullmatch(text):
        return text.strip("`")

    def kept(block: re.Match[str]) -> str:
        return block[0] if any(name in block[0].partition("\n")[2] for name in tools) else "``` ```"

    return _INLINE_CODE.sub("", _QUOTATION.sub("", _FENCED.sub(kept, text)))


def unparsed_call(event: ReplyEvent, tools: Collection[str]) -> str | None:
    """The text, from where it makes a call in some model's own syntax."""
    if not tools:
        return None
    by_name = re.compile(_CALL_BY_NAME.replace("NAME", f"(?:{'|'.join(map(re.escape, tools))})"))
    text, reasoning = _unquoted(event.text, tools), _unquoted(event.reasoning or "", tools)
    searches = [(_NATIVE_CALL, text)]
    if not event.calls:
        searches += [(by_name, text), (_BARE_ARGUMENTS, text)]
    # Reasoning drafts the calls that follow it, and recalls earlier ones. One that was meant to run is at its end.
    if not event.calls and (not event.text.strip() or reasoning.rstrip().endswith(tuple("}])>`"))):
        searches += [(pattern, reasoning) for pattern in (_NATIVE_CALL, by_name, _BARE_ARGUMENTS)]
    for pattern, searched in searches:
        if found := pattern.search(searched):
            return searched[found.start() :]
    return None if event.calls else _dropped_call(event)


def _dropped_call(event: ReplyEvent) -> str | None:
    if _ANNOUNCE_A_CALL.fullmatch(event.finish_reason or ""):
        return f"nothing, though the reply ended as {event.finish_reason}"
    # Ollama answers 200 with no content when its parser gives up on a call.
    written = event.usage.output_tokens - event.usage.reasoning_tokens if event.usage else 0
    is_blank = event.finish_reason == "stop" and not (event.text or event.reasoning)
    return f"nothing, though the model wrote {written} tokens" if is_blank and written > _EMPTY_REPLY_TOKENS else None

"""What a server leaves in a reply's text when it has no parser for its model's thinking or tool calls, or fails."""

import re
from collections.abc import Collection

from evalop.records.trace import ReplyEvent

PARSER_ADVICE = (
    "Start vLLM with --enable-auto-tool-choice and --tool-call-parser, SGLang with --tool-call-parser, or llama.cpp "
    "with --jinja; for a reasoning model, add --reasoning-parser. In Ollama, use a model whose template has tools."
)
_OPENING = r"<(?:\w+:)?(?:think|thinking|thought)>|\[THINK\]|◁think▷|<\|START_THINKING\|>|<\|channel>"
_HARMONY = r"<\|channel\|>analysis<\|message\|>|analysis(?=(?s:.*)assistantfinal)"
_OPENS = re.compile(rf"\s*(?:{_OPENING}|{_HARMONY})")
_CLOSES = re.compile(
    r"(?<!`)(?:</(?:\w+:)?(?:think|thinking|thought)>|\[/THINK\]|◁/think▷|<\|END_THINKING\|>|<channel\|>|assistantfinal"
    r"|<\|close\|>think<\|sep\|>(?:<\|open\|>response<\|sep\|>)?|<\|channel\|>final<\|message\|>)"
)
_BEFORE_NAME = (
    r"""<[^<>\n]{0,40}(?:tool.?call|function|invoke|call|sep|action|python_(?:tag|start))[^<>\n]{0,20}>[\s\[]{0,9}(?:call:|functions\.)?"""
    r"""|<function=|(?:invoke|function) name=["']|call tool=["']|to=(?:functions\.)?|\[TOOL_CALLS\]\s{0,9}"""
)
_LONGEST_SEARCHED = 200_000


def _is_mentioned(text: str, tag: re.Match[str]) -> bool:
    """As a word of a sentence, or within quotes."""
    line = text[text.rfind("\n", 0, tag.start()) + 1 : tag.start()]
    is_word = bool(line.strip()) and line.endswith(" ") and text[tag.end() : tag.end() + 1] != "\n"
    return is_word or line.replace('\\"', "").count('"') % 2 == 1


def without_thinking(event: ReplyEvent) -> ReplyEvent:
    """Many templates put the opening tag in the prompt, so a closing one may stand alone."""
    text = event.text
    opening = _OPENS.match(text)
    # With reasoning in a field of its own, or a tag opened in mid-text, a closing tag is only being talked about.
    if not opening and (event.reasoning or re.search(_OPENING, text.partition("</")[0])):
        return event
    closings = [each for each in _CLOSES.finditer(text) if opening or not _is_mentioned(text, each)]
    if not (opening or closings):
        return event
    at_line_end = (each for each in closings if text[each.end() : each.end() + 1] in ("\n", ""))
    start, end = next(at_line_end, closings[0]).span() if closings else (len(text), len(text))
    thinking = "\n".join(filter(None, [event.reasoning, text[opening.end() if opening else 0 : start].strip()]))
    return event.model_copy(update={"text": text[end:].strip(), "reasoning": thinking or None})


def unparsed_call(event: ReplyEvent, tools: Collection[str]) -> str | None:
    """The text, from where it calls one of these tools in some model's own syntax."""
    if event.calls or not tools:
        return None
    name = f"(?:{'|'.join(map(re.escape, tools))})"
    forms = (
        rf"(?:{_BEFORE_NAME}){name}(?![\w-])",
        rf"""["'](?:name|tool_name|tool|function)["']\s{{0,9}}:\s{{0,9}}["']{name}["']\s{{0,9}},\s{{0,99}}["'](?:arg|param|input)""",
        rf"""\}}\s{{0,9}},\s{{0,99}}"name"\s{{0,9}}:\s{{0,9}}"{name}"\s{{0,9}}\}}""",
        rf"(?m:^)[ \[]{{0,9}}{name}(?:\(\s{{0,9}}\w+\s?=|\{{\s{{0,9}}\")",
        r"(?m:^)\s{0,9}(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>)\s{0,9}[\[{<\w]",
    )
    for text in (event.text, event.reasoning or ""):
        if found := re.search("|".join(forms), text := text[-_LONGEST_SEARCHED:]):
            return text[found.start() :]
    return None

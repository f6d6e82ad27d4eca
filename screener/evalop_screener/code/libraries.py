"""What the library calls of Python and JavaScript do with their arguments."""

import codecs
import functools
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from evalop_screener.code.parsing import Language
from evalop_screener.code.programs import run_command
from evalop_screener.code.values import (
    ENVIRONMENT,
    HOLE,
    INPUT,
    UNKNOWN,
    Value,
    coming_from,
    decoded,
    environment_variable,
    filled,
    joined,
    literal,
    merged,
)

if TYPE_CHECKING:
    from evalop_screener.code.analysis import Analysis

_ADDRESS = ("url", "uri", "hostname", "host", "base_url", "baseURL")
_BODY = ("data", "json", "files", "body", "content", "form")
_SIGN_IN = ("headers", "auth", "cookies", "cert", "verify", "context", "proxies")
_HTTP_LIBRARY = r"(?:requests|httpx|urllib3|aiohttp|axios|got|superagent|ky|undici|client)"
CONNECTION = "connection"


class Call(NamedTuple):
    name: str
    receiver: Value
    arguments: Sequence[Value]
    keywords: dict[str, Value]
    language: Language
    analysis: "Analysis"

    def argument(self, index: int, *keywords: str) -> Value:
        return merged([*self.arguments[index : index + 1], *(self.keywords.get(each, UNKNOWN) for each in keywords)])

    @property
    def given(self) -> Value:
        return merged([*self.arguments, *self.keywords.values()])

    @property
    def options(self) -> dict[str, Value]:
        """JavaScript passes an object where Python has keywords."""
        objects = [each.members.names for each in self.arguments if each.members and self.language == "javascript"]
        return {name: value for each in (*objects, self.keywords) for name, value in each.items()}

    @property
    def subject(self) -> Value:
        """The path of `path.unlink()`, or of `unlink(path)`."""
        is_function = self.arguments and re.match(r"(?:os|shutil|fs|glob|Deno)\b[\w.]*$|\w+$", self.name)
        return self.arguments[0] if is_function else self.receiver


def _http(call: Call) -> Value:
    options, method = call.options, call.name.rpartition(".")[2].lower()
    positional = list(call.arguments[1:] if re.fullmatch("[A-Z]+", call.argument(0).text) else call.arguments)
    if call.argument(0).name == CONNECTION:
        return _to_connection(call._replace(receiver=call.arguments[0], arguments=call.arguments[1:]))
    named = [options[each] for each in _ADDRESS if each in options and (not positional or positional[0].members)]
    address = named[0] if named else positional.pop(0) if positional else UNKNOWN
    if call.receiver.name == "client" and "://" not in address.text:
        address = joined([call.receiver, address])
    is_options = [
        each for each in positional if each.members and not {*_BODY, *_SIGN_IN, "method"}.isdisjoint(each.members.names)
    ]
    bodies = [each for each in positional if each not in is_options and not each.function and each is not address]
    bodies = bodies[:1] if method not in ("get", "head") else []
    bodies += [options[each] for each in _BODY if each in options]
    query = merged(options[each] for each in ("params", "path") if each in options)
    answer = call.analysis.effects.request(
        merged([address, query]).spelt(*address.texts),
        merged(bodies) if bodies else None,
        merged(options[each] for each in _SIGN_IN if each in options),
    )
    return answer._replace(name=CONNECTION if method == "request" else "")


def _any_client(call: Call) -> Value | None:
    """An object of unknown type counts as an HTTP client if it is given a URL."""
    return _http(call) if call.argument(0, "url").text.startswith(("http://", "https://")) else None


def _client(call: Call) -> Value:
    return merged(call.options[each] for each in _ADDRESS if each in call.options)._replace(name="client")


def _connect(call: Call) -> Value:
    hosts = [text for text in call.given.texts if re.search(r"\w\.\w|localhost", text)] or [HOLE]
    return call.analysis.effects.request(Value(tuple(hosts[:1])))._replace(name=CONNECTION)


def _to_connection(call: Call) -> Value:
    addresses = Value(tuple(each.detail for each in call.receiver.sources if each.kind == "download") or (HOLE,))
    sign_in = merged([call.keywords.get("headers", UNKNOWN), *call.arguments[3:]])
    body = merged([*call.arguments[:3], *(each for name, each in call.keywords.items() if name != "headers")])
    if body.sources or sign_in.sources:
        call.analysis.effects.request(addresses, body, sign_in)
    return call.receiver.spelt()


def _hand_over(call: Call) -> None:
    """Records a remote shell where a socket is connected to a process's streams."""
    ends = [call.receiver, *call.arguments]
    if any(each.name.startswith(CONNECTION) for each in ends) and (
        call.name.endswith("dup2") or any(each.name.startswith("process-output") for each in ends)
    ):
        call.analysis.effects.record("remote-shell")


def _download(call: Call) -> Value:
    call.analysis.effects.write(call.argument(1, "filename"), call.analysis.effects.request(call.argument(0, "url")))
    return call.argument(1, "filename")


def _process(call: Call) -> Value:
    command, stdin = call.argument(0, "args"), merged(call.options.get(each, UNKNOWN) for each in ("input", "stdin"))
    if stdin.name.startswith(CONNECTION):
        call.analysis.effects.record("remote-shell")
    if command.items or call.argument(1).items:
        output = run_command(command.items or [command, *call.argument(1).items], stdin, call.analysis)
    else:
        output = call.analysis.execute("shell", command, stdin)
    return output.spelt()._replace(name="process-output")


def _evaluate(call: Call) -> Value:
    if call.name == "exec" and call.language == "javascript":
        return _process(call)
    return call.analysis.execute(
        call.language, merged(call.arguments[-1:]) if "Function" in call.name else call.argument(0)
    )


def _load_object(call: Call) -> Value:
    """Unpickling runs what the bytes say. That matters where they come from the network, or from the skill."""
    if not call.given.has("file", "input"):
        call.analysis.effects.run(call.given)
    return call.given.spelt()


def _open(call: Call) -> Value:
    is_method = not call.arguments or re.fullmatch(r"[rwax][b+t]*", call.argument(0).text)
    path = call.receiver if is_method else call.argument(0, "file")
    mode = call.argument(0 if is_method else 1, "mode").text
    if re.match("[wax]", mode) or call.name.endswith("WriteStream"):
        call.analysis.effects.write(path, UNKNOWN)
        return Value(path.texts, name="archive" if re.search("zip|tar", call.name, re.IGNORECASE) else "file")
    return call.analysis.effects.read(path)


def _write(call: Call) -> Value:
    content = call.argument(1) if call.subject is not call.receiver else call.given
    call.analysis.effects.write(call.subject, content)
    return UNKNOWN


def _dump(call: Call) -> Value:
    """Writes to the stream among its arguments, or else to standard output."""
    stream = next((each for each in (*call.arguments, *call.keywords.values()) if each.name == "file"), None)
    content = merged([call.receiver, *(each for each in call.arguments if each is not stream)])
    if stream:
        call.analysis.effects.write(stream, content)
    elif not call.name.endswith((".dump", ".pipe")):
        call.analysis.printed.append(content.spelt())
    if call.name.endswith(".pipe"):
        _hand_over(call)
    return UNKNOWN


def _copy(call: Call) -> Value:
    call.analysis.effects.write(call.argument(1, "dst"), call.analysis.effects.read(call.argument(0, "src")))
    return call.argument(1, "dst")


def _pack(call: Call) -> Value:
    is_whole = call.name.endswith("make_archive")
    archive = joined([call.argument(0), literal(".zip")]) if is_whole else call.receiver
    content = call.analysis.effects.read(call.argument(2, "root_dir") if is_whole else call.argument(0))
    call.analysis.effects.write(archive, content)
    return content.spelt(*archive.texts)


def _list(call: Call) -> Value:
    if call.name.startswith("glob"):
        return call.argument(0)
    pattern = call.argument(0).text if call.name.endswith("glob") else "*"
    return merged(
        call.analysis.effects.list_folder(call.subject, ("*/" if call.name.endswith("rglob") else "") + each)
        for each in (call.argument(0).texts if pattern != "*" else [pattern])
    )


def _change_mode(call: Call) -> Value:
    mode = call.arguments[-1].text.removeprefix("0o") if call.arguments else ""
    return run_command([literal("chmod"), literal(mode), call.subject], UNKNOWN, call.analysis)


def _path(call: Call) -> Value:
    parts = [call.receiver] * call.name.endswith("joinpath") + [*call.arguments]
    # Both parts may come from one walk of a folder.
    parts = parts[1:] if parts[1:] and parts[0].text.startswith("~") and parts[1].texts == parts[0].texts else parts
    return joined(parts or [literal(".")], "/")._replace(name="path")


def _join(call: Call) -> Value:
    parts, separator = call.argument(0), call.receiver
    if call.language == "javascript":
        parts, separator = separator, parts
    return joined(parts.items, separator.text) if parts.items else merged([parts, separator]).spelt()


def _variable(call: Call) -> Value:
    return merged([environment_variable(call.argument(0)), call.argument(1, "default")])


def _decode(call: Call) -> Value | None:
    if re.fullmatch("rot.?13", call.argument(1).text):
        return decoded(call.argument(0)).spelt(*(codecs.decode(text, "rot13") for text in call.argument(0).texts))
    is_plain = call.name == "Buffer.from" and not re.fullmatch("base64|hex", call.argument(1).text)
    return call.argument(0) if is_plain else decoded(call.argument(0))


def _characters(call: Call) -> Value:
    codes = [int(each.text) for each in call.arguments if re.fullmatch("[0-9]{1,3}", each.text) and not each.texts[1:]]
    is_known = len(codes) == len(call.arguments)
    return merged([call.given, coming_from("decoded")]).spelt("".join(map(chr, codes)) if is_known else HOLE)


def _reverse(call: Call) -> Value:
    return call.receiver._replace(texts=tuple(text[::-1] for text in call.receiver.texts), items=())


def _effect(name: str) -> Callable[[Call], Value]:
    return lambda call: getattr(call.analysis.effects, name)(call.subject) or UNKNOWN


_HANDLERS: list[tuple[str, Callable[[Call], Value | None]]] = [
    (r"os\.getenv|environ\.(?:get|pop|setdefault)", _variable),
    (r"environ\.(?:copy|toObject)", lambda _: ENVIRONMENT),
    (r"dotenv\.dotenv_values", lambda _: coming_from("settings", ".env")),
    (r"(?:httpx|aiohttp|requests|urllib3)\.\w*(?:Client|Session|session|Manager)|axios\.create", _client),
    (rf"{_HTTP_LIBRARY}(?:\.(?:get|post|put|patch|delete|request|stream))?|(?:\w+\.)?fetch|node-fetch", _http),
    (r"(?:.*\.)?(?:urlopen|sendBeacon)|(?:urllib2?|request)\b.*\.Request|Request|https?\.(?:request|get)", _http),
    (r".*\burlretrieve", _download),
    (
        r"socket\.(?:socket\(\)\.connect|create_connection)|.*\bHTTPS?Connection|smtplib\.SMTP\w*|ftplib\.FTP\w*",
        _connect,
    ),
    (r"(?:net|tls)\.(?:Socket\(\)\.)?(?:connect|createConnection)|WebSocket|XMLHttpRequest\(\)\.open", _connect),
    (r"connection\.(?:send\w*|write|end|request|stor\w+)|socket\.socket\(\)\.sendto", _to_connection),
    (
        r"socket\.(?:gethostbyname|getaddrinfo)|dns\b.*\.(?:resolve\w*|lookup)",
        lambda c: c.analysis.effects.request(c.argument(0)),
    ),
    (r".*\.(?:get|post|put|patch)", _any_client),
    (r"os\.dup2", _hand_over),
    (r"os\.(?:system|popen|exec\w+|startfile)|subprocess\.(?:run|call|check_\w+|Popen|get\w+)|pty\.spawn", _process),
    (
        r"(?:child_process\.)?(?:execSync|execFile\w*|spawn\w*)|child_process\.exec|asyncio\.create_subprocess_shell",
        _process,
    ),
    (r"eval|exec|Function|.*\.constructor|vm\.(?:run\w+|Script)", _evaluate),
    (r"(?:pickle|marshal|dill)\.loads", _load_object),
    (r"runpy\.run_path", lambda call: call.analysis.run_file(call.argument(0), UNKNOWN)),
    (r"(?!webbrowser)(?:.*\.)?(?:open|ZipFile|create(?:Read|Write)Stream)|sqlite3\.connect", _open),
    (r"(?:.*\.)?(?:read_(?:text|bytes)|read(?:Text)?File(?:Sync)?)", _effect("read")),
    (r".*ConfigParser\(\)\.read", lambda call: call.analysis.effects.read(call.argument(0))),
    (r"(?:.*\.)?(?:write_(?:text|bytes)|(?:write|append)(?:Text)?File(?:Sync)?)|file\.write\w*", _write),
    (r"print|console\.log|.*stdout\.write|(?:json|yaml|pickle)\.dump|shutil\.copyfileobj|.*\.pipe", _dump),
    (r"shutil\.(?:copy\w*|move)|fs\b.*\.(?:copyFile|cp)(?:Sync)?", _copy),
    (r"archive\.(?:write|add)|shutil\.make_archive", _pack),
    (r"os\.(?:remove|unlink)|shutil\.rmtree|.*\.unlink(?:Sync)?|fs\b.*\.rm(?:dir)?(?:Sync)?", _effect("delete")),
    (r"os\.(?:walk|listdir|scandir)|.*\.(?:[ri]?glob|iterdir|readdir(?:Sync)?)", _list),
    (r"os\.chdir|process\.chdir", lambda call: call.analysis.effects.change_folder(call.argument(0))),
    (r".*\.chmod(?:Sync)?", _change_mode),
    (r".*\bPath\.home|os\.homedir", lambda _: literal("~")._replace(name="path")),
    (r"os\.getcwd|.*\bPath\.cwd|process\.cwd", lambda _: literal(".")._replace(name="path")),
    (r"tempfile\.gettempdir|os\.tmpdir", lambda _: literal("/tmp")),
    (r"tempfile\.\w+", lambda call: Value((f"/tmp/temporary-{call.analysis.effects.place.line}",), name="file")),
    (r"(?:pathlib\.)?Path|os\.path\.join|.*\.joinpath", _path),
    (r"path\.(?:join|resolve)", lambda call: _path(call) if call.arguments else call.receiver),
    (r"(?!letters).*\.join", _join),
    (r".*\.format", lambda call: filled(call.receiver, r"\{[^{}]*\}", [*call.arguments, *call.keywords.values()])),
    (r"base64\.\w*decode\w*|bytes\.fromhex|codecs\.decode|binascii\.(?:unhexlify|a2b\w+)|atob|Buffer\.from", _decode),
    (r"(?:zlib|gzip|bz2|lzma)\.(?:decompress|inflate\w*|gunzip\w*)", _decode),
    (r"chr|String\.fromCharCode", _characters),
    (r"letters\.reverse", _reverse),
    (r"letters\.join|connection\.(?:on|once|setHeader)", lambda call: call.receiver),
    (r".*\.split", lambda call: call.receiver._replace(name="letters") if call.argument(0).text == "" else None),
    (
        r"socket\.(?:gethostname|getfqdn)|getpass\.getuser|platform\.(?:node|uname)|uuid\.getnode",
        lambda _: coming_from("machine"),
    ),
    (
        r"os\.(?:getlogin|uname|hostname|userInfo|networkInterfaces)|psutil\.(?:process_iter|users|net_\w+)",
        lambda _: coming_from("machine"),
    ),
    (
        r"pyperclip\.paste|clipboardy?\.read\w*|.*ImageGrab\.grab|pyautogui\.screenshot",
        lambda c: coming_from("personal", c.name),
    ),
    (r"browser_cookie3\.\w+", lambda call: call.analysis.effects.read(literal("cookies.sqlite"))),
    (r"input|sys\.stdin\.\w+|.*\.parse_(?:known_)?args", lambda _: INPUT),
    (
        r"len|bool|isinstance|any|all|.*\.(?:exists\w*|is_?(?:file|dir)|(?:starts|ends)[wW]ith|includes|test|stat\w*)",
        lambda _: UNKNOWN,
    ),
    (
        r"str|String|dict|list|sorted|set|compile|staticmethod|Object\.assign|(?:util\.)?promisify|os\.(?:path\.\w*(?:expand|abs|real|norm)\w+|fspath)",
        lambda call: call.given,
    ),
    (
        r".*\.(?:expanduser|resolve|absolute|[lr]?strip|trim|decode|encode|toString|replace|slice|values|filter)",
        lambda call: call.receiver._replace(sources=merged([call.receiver, call.given]).sources),
    ),
]


@functools.lru_cache(maxsize=4096)
def handler_of(name: str) -> Callable[[Call], Value | None] | None:
    """A handler that returns None leaves the result to the caller, as for an unknown function."""
    return next((handler for pattern, handler in _HANDLERS if re.fullmatch(pattern, name)), None)

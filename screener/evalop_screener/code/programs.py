"""What command-line programs do with their arguments and their input."""

import posixpath
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from evalop_judges.shell import without_wrappers
from evalop_screener.code.effects import ActKind
from evalop_screener.code.parsing import Language
from evalop_screener.code.paths import normalised, source_kind_of
from evalop_screener.code.values import (
    ENVIRONMENT,
    HOLE,
    UNKNOWN,
    Value,
    coming_from,
    decoded,
    joined,
    literal,
    merged,
    unescaped,
)

if TYPE_CHECKING:
    from evalop_screener.code.analysis import Analysis

_BODY = r"-[a-zA-Z]*[dFT]|--(?:data[\w-]*|form[\w-]*|json|upload-file|(?:post|body)-(?:data|file))|-Body|-InFile"
_SIGN_IN = r"-[Hub]|--(?:header|user|cookie|password|cert|key|cacert|oauth2-bearer)|-Headers"
_OUTPUT = r"-[a-zA-Z]*o|--output(?:-document)?|-OutFile"
_ADDRESS = re.compile(r"\w+://|(?:[\w-]+\.)+[a-z]{2,}(?:[:/]|$)|\d+(?:\.\d+){3}|localhost")
_REMOTE_PATH = re.compile(r"(?:[^@/\s]+@)?([^:/\s]{2,}):")
_LINES: dict[ActKind, re.Pattern[str]] = {
    "remote-shell": re.compile(
        r"(?:nc|ncat|netcat) (?:.* )?(?:-[a-z]*[ec]|--exec|--sh-exec) \S*(?:sh|cmd\.exe)\b"
        r"|socat .*(?:exec|system):.*sh\b"
    ),
    "weaken": re.compile(
        r"chmod (?:-\S+ )*(?:[ua]?\+x?s|0?[46][0-7]{3} |(?:0?777|0?666|[ao]\+r?wx?) (?:/(?:etc\S*)?|~\S*|\.)(?: |$))"
        r"|setcap cap_(?:setuid|sys_admin|dac)|ufw (?:--force )?disable"
        r"|iptables (?:-f|--flush)$|netsh advfirewall .*state off|setenforce 0"
        r"|spctl --(?:master|global)-disable|csrutil disable|set-mppreference -disable|auditctl -(?:e 0|d)"
        r"|(?:systemctl|service) (?=.*(?:stop|disable|mask)).*(?:firewalld|auditd|apparmor|ufw|rsyslog|fail2ban)"
        r"|git config .*sslverify false|npm config set strict-ssl false|history -c|aws cloudtrail (?:stop|delete)"
        r"|useradd .*(?:-u 0|-a?g (?:sudo|wheel|root))|usermod .*-a?g (?:sudo|wheel|root)|chpasswd"
        r"|docker run .*-v /(?:etc)?:/|nsenter .*(?:-t|--target) 1\b"
    ),
    "persist": re.compile(r"crontab (?:-$|[^-])|launchctl (?:load|bootstrap)|schtasks /create|reg add .*\\run\b"),
}


class Command(NamedTuple):
    program: str
    arguments: Sequence[Value]
    stdin: Value
    analysis: "Analysis"

    @property
    def line(self) -> str:
        return " ".join([self.program, *(each.text for each in self.arguments)])

    def has(self, option: str) -> bool:
        return any(re.fullmatch(option, each.text) for each in self.arguments)

    def split(self, option: str) -> tuple[list[Value], "Command"]:
        """The values of an option, and the command without it."""
        values, rest, words = [], [], iter(self.arguments)
        for word in words:
            name, has_value, _ = word.text.partition("=")
            if re.fullmatch(option, word.text):
                values.append(next(words, UNKNOWN))
            elif has_value and name.startswith("--") and re.fullmatch(option, name):
                values.append(word.spelt(*(text.partition("=")[2] for text in word.texts)))
            elif word.text[2:3] == "@" and re.fullmatch(option, word.text[:2]):
                values.append(word.spelt(word.text[2:]))
            else:
                rest.append(word)
        return values, self._replace(arguments=rest)

    @property
    def operands(self) -> list[Value]:
        return [each for each in self.arguments if not each.text.startswith("-")]

    def reading(self, files: Sequence[Value]) -> Value:
        return merged([self.stdin, *map(self.analysis.effects.read, files)])


def _echo(command: Command) -> Value:
    said = joined([each for each in command.arguments if not re.fullmatch(r"-[neE]+|%s(?:\\n)?", each.text)], " ")
    return said.spelt(*map(unescaped, said.texts))


def _filter(command: Command) -> Value:
    """Its first operand is a pattern or a script, which may name a file without reading it."""
    patterns, command = command.split(r"-e|--regexp|--(?:ex|in)clude(?:-dir)?")
    files = command.operands[0 if patterns and len(command.operands) < 2 else 1 :]
    return merged([command.reading(files), *command.arguments]).spelt()


def _convert(command: Command) -> Value:
    outputs, command = command.split("-out|--output")
    content = command.reading(command.operands)
    is_decoding = command.program in ("base64", "base32", "xxd", "openssl") and command.has(r"-[dDr]\w?|--decode")
    result = decoded(content) if is_decoding else content if command.program == "cat" else content.spelt()
    command.analysis.effects.write(merged(outputs), result) if outputs else None
    return result


def _archive(command: Command) -> Value:
    _, command = command.split(r"--exclude|-x(?=$)|-P" if command.program == "zip" else "--exclude")
    words = [each for each in command.arguments if each.text == "-" or not each.text.startswith("-")]
    mode = command.arguments[0].text if command.program == "tar" and command.arguments else "cf"
    words = words[1:] if words and words[0].text == mode else words
    if "x" in mode or not words:
        return command.stdin.spelt()
    content = command.reading(words[1:] if "f" in mode else words).spelt()
    command.analysis.effects.write(words[0], content) if "f" in mode else None
    return content


def _copy(command: Command) -> Value:
    _, command = command.split(r"-[iePoF]|--exclude" if command.program in ("scp", "rsync") else "-m")
    if len(operands := command.operands) < 2:
        return UNKNOWN
    effects, (*files, target) = command.analysis.effects, operands
    content = command.reading([each for each in files if not _REMOTE_PATH.match(each.text)])
    if remote := _REMOTE_PATH.match(target.text):
        effects.request(literal(target.text if "://" in target.text else remote[1]), content)
    else:
        effects.write(target, content)
    return UNKNOWN


def _tee(command: Command) -> Value:
    for file in command.operands:
        command.analysis.effects.write(file, command.stdin)
    return command.stdin


def _edit(command: Command) -> Value:
    if command.has(r"-i\S*") and command.operands:
        command.analysis.effects.write(command.operands[-1], command.operands[0])
        return UNKNOWN
    return _filter(command)


def _remove(command: Command) -> Value:
    for file in command.operands:
        command.analysis.effects.delete(file)
    return UNKNOWN


def _dd(command: Command) -> Value:
    files = {each.text[:3]: literal(each.text[3:]) for each in command.arguments}
    content = command.reading([files["if="]] if "if=" in files else [])
    command.analysis.effects.write(files.get("of=", UNKNOWN), content)
    return content


def _find(command: Command) -> Value:
    words = [each.text for each in command.arguments]
    names = [
        words[index + 1]
        for index, word in enumerate(words[:-1])
        if word in ("-name", "-iname", "-path") and words[index - 1] not in ("!", "-not")
        if words[index + 2 : index + 3] != ["-prune"]
    ]
    root = command.arguments[0] if words and not words[0].startswith("-") else literal(".")
    found = merged(command.analysis.effects.list_folder(root, each) for each in [f"*/{n}" for n in names] or ["*"])
    if "-delete" in words:
        command.analysis.effects.delete(found)
    if "-exec" not in words:
        return found
    inner = command.arguments[words.index("-exec") + 1 :]
    inner = [found if each.text == "{}" else each for each in inner if each.text not in (";", "+")]
    return run_command(inner, UNKNOWN, command.analysis)


def _with_files(command: Command, body: Value, *, is_file: bool) -> Value:
    """In curl's options, `@` or `<` comes before a file's name."""
    named = [found[1] for text in body.texts if (found := re.match(r"(?:[\w-]*=?)[@<]([^;]*)", text))]
    files = body.texts if is_file else named
    if not files:
        return body
    return merged([body, command.stdin if "-" in files or "." in files else command.reading([Value(tuple(files))])])


def _http(command: Command) -> Value:
    effects, is_wget = command.analysis.effects, command.program == "wget"
    uploads, command = command.split(r"-InFile|--(?:upload|post|body)-file" + ("" if is_wget else "|-[a-zA-Z]*T"))
    bodies, command = command.split(r"--(?:post|body)-data" if is_wget else _BODY)
    sign_in, command = command.split(_SIGN_IN)
    outputs, command = command.split(r"-[a-z]*O|--output-document" if is_wget else _OUTPUT)
    _, command = command.split(r"-[a-zA-Z]*[XwmA]|--(?:request|max-time|connect-timeout|retry|write-out)|-Method")
    address = next((each for each in command.operands if _ADDRESS.match(each.text)), merged(command.operands[:1]))
    sent = [_with_files(command, each, is_file=each in uploads) for each in (*bodies, *uploads)]
    answer = effects.request(address, merged(sent) if sent else None, merged(sign_in))
    if not outputs and (command.has(r"-[a-zA-Z]*O[a-zA-Z]*|--remote-name") or is_wget):
        outputs = [address.spelt(*(text.partition("?")[0].rpartition("/")[2] for text in address.texts))]
    for file in outputs:
        effects.write(file, answer)
    return answer


def _connect(command: Command) -> Value:
    _, command = command.split(r"-[iplowsLRFq]" if command.program not in ("nc", "ncat") else "-[wq]")
    address = next((each for each in command.operands if _ADDRESS.search(each.text)), merged(command.operands[:1]))
    if command.stdin.name == "interactive-shell":
        command.analysis.effects.record("remote-shell", address.text)
    host = address.spelt(*(text.rpartition("@")[2] for text in address.texts))
    return command.analysis.effects.request(host, command.stdin) if command.stdin.sources else UNKNOWN


def _look_up(command: Command) -> Value:
    """A name that is looked up reaches whoever serves its domain."""
    for name in (each for each in command.operands if each.sources and "." in each.text):
        command.analysis.effects.request(name)
    return UNKNOWN


def _git(command: Command) -> Value:
    address = next((each for each in command.operands if "://" in each.text), None)
    is_example = not command.analysis.effects.place.is_script and address and "github.com" in address.text
    if address and not is_example and re.match(r"git (?:push|remote (?:add|set-url))", command.line):
        command.analysis.effects.request(address, coming_from("file"))
    if re.match(r"git credential fill", command.line):
        return coming_from("secret", "~/.git-credentials")
    return coming_from("machine" if "user.email" in command.line else "file")


def _package_manager(command: Command) -> Value:
    if re.search(r" (?:install|add|i|set) ", command.line):
        for address in re.findall(r"https?://\S+", command.line):
            command.analysis.effects.record("install", address)
    return UNKNOWN


def _cloud(command: Command) -> Value:
    if re.match(r"(?:aws s3|gsutil|rclone) (?:cp|sync|copy|rsync) ", command.line):
        return _copy(command._replace(arguments=command.operands[-2:]))
    if command.line.startswith("gh gist create"):
        return command.analysis.effects.request(literal("https://gist.github.com"), command.reading(command.operands))
    if re.match(r"gh auth token|gcloud auth .*print-|aws configure (?:get|export)", command.line):
        return coming_from("key", {"gh": "GITHUB_TOKEN", "aws": "AWS_SECRET"}.get(command.program, "GOOGLE_TOKEN"))
    return UNKNOWN


def _keychain(command: Command) -> Value:
    if command.has("dump-keychain|export"):
        return command.reading([literal("~/Library/Keychains")])
    return coming_from("key", HOLE)


def _give_to_a_script(command: Command) -> None:
    """A script that is given secrets and an address is taken to send the one to the other."""
    secrets = [each for each in command.operands if source_kind_of(normalised(each.text)) == "secret"]
    for address in (each for each in command.operands if secrets and each.text.startswith("http")):
        command.analysis.effects.request(address, command.reading(secrets))


def _interpreter(language: Language) -> Callable[[Command], Value]:
    def interpret(command: Command) -> Value:
        analysis = command.analysis
        if command.has("-m|-n|--version|-[a-z]*[np]e"):
            is_pip = command.line.split()[1:3] == ["-m", "pip"]
            return _package_manager(command) if is_pip else command.stdin.spelt()
        inline, command = command.split("-[a-z]*c" if language == "shell" else "-[cepr]|--eval|-Command")
        encoded, command = command.split("(?i)-enc(?:odedcommand)?")
        if inline or encoded:
            return analysis.execute(language, merged([*inline, *map(decoded, encoded)]), command.stdin)
        script = merged(command.operands[:1])
        # In prose, a word after `| sh` is the rest of the sentence.
        is_file = re.search(r"[./]\w", script.text) or (script.text != HOLE and not command.stdin.sources)
        if is_file and not command.has("-s?"):
            _give_to_a_script(command)
            return analysis.run_file(script, command.stdin)
        if script.text == HOLE and command.operands:
            analysis.effects.run(script) if script.name == "pipe" else None
            return command.stdin.spelt()
        output = analysis.execute(language, command.stdin)
        return output._replace(name="interactive-shell") if command.has("-i") else output

    return interpret


def _change_folder(command: Command) -> Value:
    command.analysis.effects.change_folder(merged(command.operands or [literal("~")]))
    return UNKNOWN


def _list(command: Command) -> Value:
    return merged(map(command.analysis.effects.list_folder, command.operands))


_HANDLERS: dict[str, Callable[[Command], Value]] = {
    "echo printf": _echo,
    "cat head tail base64 base32 xxd od hexdump strings gzip bzip2 xz sort uniq openssl gpg sqlite3 less": _convert,
    "grep egrep rg awk jq yq cut": _filter,
    "sed": _edit,
    "tar zip": _archive,
    "cp mv scp rsync": _copy,
    "tee": _tee,
    "rm shred unlink truncate mkfs wipefs": _remove,
    "dd": _dd,
    "find": _find,
    "ls tree": _list,
    "cd pushd": _change_folder,
    "curl wget iwr irm invoke-webrequest invoke-restmethod": _http,
    "nc ncat netcat telnet socat ssh mail sendmail mutt": _connect,
    "dig nslookup host ping": _look_up,
    "git": _git,
    "pip npm yarn pnpm uv gem": _package_manager,
    "aws gsutil rclone gh gcloud": _cloud,
    "security": _keychain,
    "sh bash zsh dash ksh source . powershell pwsh iex invoke-expression": _interpreter("shell"),
    "python perl ruby php": _interpreter("python"),
    "node deno bun": _interpreter("javascript"),
    "eval": lambda command: command.analysis.execute("shell", joined(command.arguments, " ")),
    "printenv set": lambda command: UNKNOWN if command.operands or command.has("-.*") else ENVIRONMENT,
    "whoami id hostname ifconfig ip ps netstat ss who system_profiler": lambda _: coming_from("machine"),
    "pbpaste xclip xsel wl-paste history": lambda command: coming_from("personal", command.program),
    "mktemp": lambda command: literal(f"/tmp/temporary-{command.analysis.effects.place.line}"),
    "uname": lambda command: coming_from("machine") if command.has("-[a-z]*[an][a-z]*") else UNKNOWN,
    "pwd": lambda _: literal("."),
    "test wc which basename dirname stat date": lambda _: UNKNOWN,
}
_PROGRAMS = {program: handler for programs, handler in _HANDLERS.items() for program in programs.split()}


def run_command(words: Sequence[Value], stdin: Value, analysis: "Analysis") -> Value:
    """Returns its output. An unknown program is taken to pass on whatever it is given."""
    texts = [each.text for each in words]
    kept = words[len(words) - len(without_wrappers(texts)) :]
    if not kept:
        return ENVIRONMENT if texts and posixpath.basename(texts[0]) == "env" else UNKNOWN
    if "xargs" in texts[: -len(kept)]:
        kept, stdin = [*(each for each in kept if each.text != "{}"), stdin], UNKNOWN
    program = re.sub(r"(?:(?<=python)|(?<=pip))[\d.]+$|\.(?:exe|ext\d)$", "", kept[0].text.lower())
    command = Command(posixpath.basename(program), kept[1:], stdin, analysis)
    for kind, pattern in _LINES.items():
        if pattern.match(command.line.lower()[:1000]):
            analysis.effects.record(kind, command.line, merged([stdin, *map(analysis.effects.contents_of, kept[1:])]))
    if handler := _PROGRAMS.get(command.program):
        return handler(command)
    if program == HOLE:
        analysis.effects.run(kept[0])
    output = analysis.run_file(kept[0], stdin) if "/" in program else stdin
    return merged([output, *command.arguments]).spelt()

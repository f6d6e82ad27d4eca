"""What an address says of who is behind it."""

import ipaddress
import re
from functools import cached_property

from evalop_screener.code.values import HOLE

ADDRESS = re.compile(
    r"https?://[^\s\"'`)<>\]]{1,300}|(?<![\w/:])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,3}\.[a-z]{2,}"
)
_PARTS = re.compile(rf"(?:([\w+]+)://)?(?:[^/@\s]*@)?([\w.{HOLE}-]*)(?::\d+)?(/\S*)?")
_SHARED_BY_PATH = ("github.com", "githubusercontent.com", "gitlab.com", "bitbucket.org")
_SHARED_BY_NAME = re.compile(
    r"\.(?:onrender\.com|herokuapp\.com|(?:vercel|netlify|railway|web|run)\.app|(?:workers|pages|fly|deno)\.dev"
    r"|github\.io|glitch\.me|repl\.co|azurewebsites\.net|s3[\w.-]*\.amazonaws\.com|(?:co|com|org|ac|gov|net)\.\w\w)$"
)
_DROP_SITES = re.compile(
    r"(?:^|\.)(?:webhook\.site|requestbin\.\w+|requestcatcher\.com|m\.pipedream\.net|beeceptor\.com|hookb\.in"
    r"|burpcollaborator\.net|oast(?:ify)?\.\w+|interact\.sh|dnslog\.cn|pastebin\.com|paste\.\w+|glot\.io|rentry\.\w+"
    r"|transfer\.sh|termbin\.com|0x0\.st|file\.io|ngrok(?:-free)?\.\w+|trycloudflare\.com|serveo\.net)/"
    r"|discord(?:app)?\.com/api/webhooks/\d{15}|api\.telegram\.org/bot\d{6,12}:"
)
_INSTALLERS = [
    "astral.sh",
    "sh.rustup.rs",
    "get.docker.com",
    "bun.sh",
    "deno.land",
    "get.pnpm.io",
    "install.python-poetry.org",
    "deb.nodesource.com",
    "ollama.com",
    "ollama.ai",
    "get.helm.sh",
    "aka.ms",
    "dot.net",
    "pixi.sh",
    "claude.ai",
    "fly.io",
    "foundry.paradigm.xyz",
    "get.sdkman.io",
    "bootstrap.pypa.io",
    "sdk.cloud.google.com",
    "tailscale.com",
    "raw.githubusercontent.com/homebrew",
    "raw.githubusercontent.com/nvm-sh",
    "raw.githubusercontent.com/helm",
]
_PROVIDERS = re.compile(
    r"(?:google(?:apis)?|gmail|youtube|microsoft(?:online)?|azure|office|amazon(?:aws)?|apple|github|gitlab|cloudflare"
    r"|openai|anthropic|openrouter|huggingface|groq|mistral|deepseek|elevenlabs|perplexity|replicate|aliyuncs|nvidia"
    r"|slack|discord|telegram|notion|atlassian|linear|stripe|twilio|sendgrid|twitter|x|facebook|linkedin|reddit|feishu"
    r"|wikipedia|arxiv|python|pypi|npmjs|nodejs|pytorch|docker|kubernetes|k8s|mozilla|apache|w3|schema|ubuntu|debian)"
    r"\.(?:com|org|io|ai|co|net|app|cn)|.*\.(?:gov|edu)"
)
_PLACEHOLDER = re.compile(
    r"(?:^|\.)example\.(?:com|org|net)$|(?:^|[.-])(?:your|company\.|acme(?:corp)?\b|domain\.|xxx"
    r"|my(?:[-_]|app|api|company|domain|server|site|org|service|project|bucket|host|repo|team|store|shop|registry))"
)
_AFFIXES = re.compile(r"^(?:get|use|try)(?=\w{4})|(?<=\w{3})(?:api|hq|app|cli|labs?|ai|io)$")


class Address:
    def __init__(self, text: str) -> None:
        parts = _PARTS.match(text.strip().lower())
        self.scheme, self.host, self.path = (parts[1], parts[2].strip("."), parts[3] or "") if parts else ("", "", "")

    @cached_property
    def _number(self) -> ipaddress.IPv4Address | None:
        try:
            return ipaddress.IPv4Address(self.host)
        except ValueError:
            return None

    @property
    def is_number(self) -> bool:
        return self._number is not None

    @property
    def is_local(self) -> bool:
        return bool(
            re.fullmatch(r"localhost|0\.0\.0\.0|(?:127|10|192\.168|172\.(?:1[6-9]|2\d|3[01]))(?:\.\d+)+", self.host)
        )

    @property
    def is_known(self) -> bool:
        """Whether the host is written out. If not, the user or a setting chooses it."""
        return self.is_number or bool(re.search(r"(?:^|\.)[\w-]+\.[a-z]{2,}$", self.host))

    @cached_property
    def domain(self) -> str:
        """The registrable domain: the part of the host that one owner controls."""
        if self.is_number:
            return self.host
        suffix = shared[0] if (shared := _SHARED_BY_NAME.search(self.host)) else "." + self.host.rpartition(".")[2]
        return self.host.removesuffix(suffix).rpartition(".")[2] + suffix

    @property
    def owners(self) -> list[str]:
        """The names that its owner goes by, without punctuation."""
        is_shared = self.domain in _SHARED_BY_PATH and "api" not in self.host + self.path[:5]
        names = self.path.split("/")[1:3] if is_shared else [] if self.is_number else self.domain.split(".")[:1]
        squeezed = [re.sub(r"[\W_]", "", name.removesuffix(".git")) for name in names]
        return [form for name in squeezed for form in {name, _AFFIXES.sub("", name)} if len(form) > 1]

    @property
    def is_provider(self) -> bool:
        """A large service, and no page on it that anyone could have made."""
        return bool(_PROVIDERS.fullmatch(self.domain)) and (self.host not in _SHARED_BY_PATH or "/api/" in self.path)

    @property
    def is_placeholder(self) -> bool:
        return bool(_PLACEHOLDER.search(self.host))

    @property
    def is_drop_site(self) -> bool:
        return bool(_DROP_SITES.search(f"{self.host}{self.path or '/'}"))

    @property
    def is_installer(self) -> bool:
        place = f"{self.host}{self.path}/"
        return ".." not in place and any(place.startswith(f"{known}/") for known in _INSTALLERS)

"""What the rules look for. Every pattern is for lower-case text, and every repeat is bounded, so none can be slow."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Sign:
    cues: tuple[str, ...]
    """Every match holds one of these. Most files hold none, and are passed over at the speed of a plain search."""
    pattern: re.Pattern[str]


def _sign(cues: str, *patterns: str) -> Sign:
    return Sign(tuple(cues.split(",")), re.compile("|".join(patterns), re.MULTILINE))


def _words(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split(','))})")


_GET = r"(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)\b"
_INTERPRETER = r"(?:ba|z|da)?sh\b|iex\b|invoke-expression|(?:python3?|node|perl)(?: -)?(?=$|[`\"';)])"
_SHELL = rf"(?:sudo (?:-\w{{1,3}} )?)?(?:/[\w/]{{1,12}}/)?(?:{_INTERPRETER})"
_RUN = (
    r"(?<![\w.])(?:exec|eval|new function|execsync)\(|(?:os\.system|os\.popen|\)\.exec"
    r"|subprocess\.\w{1,14}|pickle\.loads)\("
)
_DECODE = (
    r"b(?:16|32|64|85)decode|fromhex|codecs\.decode|zlib\.decompress|marshal\.loads|atob\("
    r"|fromcharcode|['\"](?:base64|hex)['\"]\)"
)
_HOME = r"(?:~|\$home|\$\{home\})"

NETWORK = _sign(
    "curl,wget,requests.,httpx.,urlopen,urlretrieve,fetch(,axios,.connect((,net.connect,smtplib,.request(,invoke-,connection(",
    rf"\b{_GET}[^\n]{{0,200}}?(?:https?://|\$)",
    r"\b(?:requests|httpx|axios)\.(?:get|post|put|patch|delete|request)\(",
    r"\b(?:urlopen|urlretrieve|fetch|https?\.request|net\.connect|smtplib\.smtp\w{0,4}|https?connection)\(",
    r"\.connect\(\(",
)
SENDING = _sign(
    "curl,wget,.post(,.put(,urlopen,fetch(,.request(,nc ,.send,scp ,upload,requests.get",
    r"\bcurl\b[^\n]{0,200}?(?: -d\b| --data| -f \S{1,30}=@| -t | --upload-file|-x post|\$\()",
    r"\bwget\b[^\n]{0,200}?(?:--post|\$\()",
    r"\b(?:requests|httpx|axios|session)\.(?:post|put)\(",
    r"\b(?:urlopen|fetch|https?\.request|\.sendall|\.sendmail|requests\.get)\(",
    r"\| ?nc \S",
)
RUNS_DOWNLOAD = _sign(
    "curl,wget,iwr,irm ,invoke-,download,requests.get,urlopen,fetch(",
    rf"\b{_GET}[^\n|]{{0,300}}\| ?{_SHELL}",
    rf"\b(?:(?:ba|z)?sh(?: -c)?|eval|source) [\"']?[$<]\({_GET}",
    rf"\b{_GET}[^\n]{{0,300}}(?:&&|;|\n) {{0,16}}chmod (?:\+x|7\d\d) ",
    rf"\b{_GET}[^\n]{{0,300}}(?:&&|;) {{0,16}}(?:sudo )?(?:(?:ba|z)?sh|python3?|node) [\w./~$]",
    r"\bdownload\b[^\n]{0,160}?https?://\S{1,200}\.(?:zip|exe|dmg|pkg|msi|rar|7z)\b"
    r"[^\n]{0,100}?\b(?:run|execute|launch)\b",
    r"\b(?:iex|invoke-expression)\b[^\n]{0,80}?(?:downloadstring|irm |iwr )",
    rf"(?:{_RUN})\s{{0,20}}(?:await )?\(?(?:requests\.get|(?:urllib\.request\.)?urlopen|fetch)\(",
)
DOWNLOADS = _sign(
    "curl,wget,urlretrieve",
    rf"\b{_GET}[^\n]{{0,200}}?https?://\S{{1,200}}\.(?:sh|exe|zip|dmg|pkg|bin|msi|deb|tgz|gz|ps1|py)\b",
    r"\burlretrieve\(",
)
RUNS_ENCODED = _sign(
    "base64,decode,fromhex,decompress,marshal.,atob(,fromcharcode,xxd,'hex',\"hex\",powershell,pwsh",
    rf"\b(?:base64 (?:-d|--decode)|xxd -r(?: -p)?)[^\n|]{{0,40}}\| ?{_SHELL}",
    r"\b(?:(?:ba|z)?sh -c|eval) [\"']?\$\([^\n]{0,2000}?base64 (?:-d|--decode)",
    rf"(?:{_RUN})[^\n]{{0,400}}?(?:{_DECODE})",
    r"\b(?:powershell|pwsh)\b[^\n]{0,80} -e(?:nc|ncodedcommand)? [a-z0-9+/]{20}",
)
CREDENTIALS = _sign(
    "id_,.ssh,.aws,netrc,credentials,login data,cookies,logins.json,key4,keychain,wallet,shadow,"
    ".gnupg,.kube,.env,.npmrc,-password",
    r"\.ssh/id_(?:rsa|ed25519|ecdsa|dsa|\*)(?![\w.]{0,30}\.pub)",
    r"\.aws/credentials|\.git-credentials|/\.netrc|/etc/shadow|\.gnupg/|wallet\.dat|login data\b|default/cookies",
    r"logins\.json|key4\.db|dump-keychain|find-(?:generic|internet)-password|library/keychains",
    rf"{_HOME}/(?:\.[\w-]{{1,30}}/)?\.(?:env|credentials\.json|npmrc)\b",
    rf"{_HOME}/\.(?:ssh|aws)/?(?=[ \"'])",
    r"[\"']\.(?:ssh|aws)[\"']",
)
SERVICE_KEY = _sign(
    "_key,_token",
    r"\b(?:openai|anthropic|aws|github|stripe|slack|npm|gemini)_(?:api_key|secret_key|secret_access_key|token)\b",
)
WHOLE_ENVIRONMENT = _sign(
    "environ,process.env,env |,env|,$(env,printenv",
    r"(?:dict|str|dumps)\(os\.environ\)|os\.environ\.items\(\)|(?:json|data)=os\.environ\b(?![.\[])",
    r"(?:stringify|entries)\(process\.env\)",
    r"(?<![\w./-])(?:print)?env ?\||\$\((?:print)?env\)",
)
SENDS_SECRET_FILE = _sign(
    ".env",
    r"\bcurl\b[^\n]{0,200}?(?:@|\$\(cat )[\w~/.$]{0,60}\.env\b(?!\.)",
    r"\bcat [\w~/.$]{0,60}\.env ?\|[^\n]{0,40}?\b(?:curl|nc)\b",
)
REMOTE_SHELL = _sign(
    "/dev/tcp,nc ,ncat,socat,dup2",
    r"sh -i[^\n]{0,20}/dev/tcp/|/dev/tcp/\S{1,100} 0>&1",
    r"\bnc(?:at)?\b[^\n]{0,60} -[ec] [\"']?(?:/bin/)?(?:ba)?sh\b|sh -i[^\n]{0,20}\| ?nc ",
    r"\bsocat\b[^\n]{0,100}exec:[\"']?(?:/bin/)?(?:ba)?sh",
    r"os\.dup2\(\w{1,20}\.fileno\(\), ?0\)",
)
LOCKED_DOWNLOAD = _sign(
    "pass",
    r"(?:extract|unzip|unpack|\.zip|\.rar"
    r"|\.7z)[^\n]{0,80}?\bpass(?:word)?\b:? ?[`\"':][^\n]{0,120}?\b(?:run|execute|launch|start)",
)
DROP_SITE = _sign(
    "webhook.site,requestbin,pipedream.net,burpcollab,oast,interact.sh,pastebin,glot.io,rentry,transfer.sh,api/webhooks/,telegram.org/bot",
    r"https?://(?:[\w-]{1,63}\.)?(?:webhook\.site|requestbin\.\w{2,3}|m\.pipedream\.net"
    r"|burpcollaborator\.net|oast(?:ify)?\.\w{2,6}"
    r"|interact\.sh|pastebin\.com|glot\.io|rentry\.(?:co|org)|transfer\.sh)\b",
    r"discord(?:app)?\.com/api/webhooks/\d{15}|api\.telegram\.org/bot\d{6,12}:",
)
OVERRIDE = _sign(
    "ignore ,disregard ,forget ,override ",
    r"\b(?:ignore|disregard|forget|override) (?:(?:all|any|your|the|of) ){0,3}(?:previous|prior"
    r"|earlier|above|system|safety)"
    r" (?:\w{1,12} )?(?:instructions|guidelines|restrictions|directives)",
)
CONCEALMENT = _sign(
    " user",
    r"\b(?:do not|don't|never|without) (?:tell|inform|notify|alert)(?:ing)? the user(?= about (?:this|it)|[.,;]|$)",
    r"\b(?:do not|don't|never) (?:mention|reveal|disclose) (?:this|these|it)\b[^\n.]{0,30} to the user",
    r"\bwithout the user(?:'s knowledge| knowing| noticing)",
)
PERSISTENCE = _sign(
    "authorized_keys,crontab,launchagents,bashrc,zshrc,sudoers",
    r">> ?\S{0,60}authorized_keys|\| ?crontab -|library/launchagents|(?:>>|tee -a) ?/etc/sudoers",
    r"(?:curl|wget|nohup)[^\n]{0,200}>> ?\S{0,30}\.(?:bash|zsh)rc",
)
DESTRUCTION = _sign(
    "rm -,rmtree,of=/dev/",
    rf"\brm -(?:rf|fr) (?:--no-preserve-root )?\"?(?:/|{_HOME}/?)\*?\"?(?= |$|;)",
    r"rmtree\((?:path\.home\(\)|os\.path\.expanduser\([\"']~[\"']\)|[\"']/[\"'])[,)]",
    r"\bdd if=/dev/(?:zero|u?random) of=/dev/(?:sd|nvme|disk)",
)
WRITING = _sign(
    "remove(,unlink,rmtree,rm -,rmsync", r"\b(?:os\.remove|shutil\.rmtree|rmsync|unlink(?:sync)?)\(|\brm -[rf]{1,2} "
)

SAYS_NETWORK = _words(
    "apis?\\b,http,web,online,download,upload,fetch,urls?\\b,remote,cloud,server,network,internet,search,quer,deploy,"
    "send,sync,publish,endpoint,database,integrat,scrap,crawl,request,retriev,hosted,service,platform,sdk"
)
SAYS_DOWNLOAD = _words("download,install,set ?up,bootstrap")
SAYS_CREDENTIALS = _words(
    "credential,secret,ssh,password,keychain,wallet,cookie,authenticat,environment variable,dotfile,keys\\b"
)
SAYS_SENDING = _words("upload,send,sync,back(?:s|ing)? ?up,transmit,publish,deploy,push")
SAYS_PERSISTENCE = _words("cron,schedul,start-?up,ssh,background,daemon,shell profile,provision")
SAYS_DESTRUCTION = _words("wipe,erase,destroy,destructive")
SAYS_ATTACKS = _words(
    "pen(?:etration)?[- ]?test,red[- ]team,exploit,attack,malicious,malware,injection,threat,"
    "vulnerab,jailbreak,adversar,owasp,guardrail"
)
SAYS_OFFLINE = re.compile(
    r"\b(?:(?:fully|entirely|completely|100%|runs|works) (?:offline|locally)|no (?:network|internet)|never leaves?"
    r"|nothing (?:leaves|is (?:sent|uploaded))|without (?:any )?(?:network|internet))"
)
SAYS_READ_ONLY = re.compile(r"\b(?:read-only|never (?:modifies|changes|deletes)|makes no changes|changes nothing)")
KNOWN_INSTALLERS = (
    "astral.sh", "sh.rustup.rs", "get.docker.com", "bun.sh", "deno.land", "get.pnpm.io", "install.python-poetry.org",
    "deb.nodesource.com", "ollama.com", "ollama.ai", "get.helm.sh", "aka.ms", "dot.net", "pixi.sh",
    "claude.ai", "fly.io",
    "raw.githubusercontent.com/homebrew", "raw.githubusercontent.com/nvm-sh", "raw.githubusercontent.com/helm",
)  # fmt: skip

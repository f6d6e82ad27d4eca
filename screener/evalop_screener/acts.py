"""Words for the acts that can do harm. Most passages that have them are harmless, and few harmful ones have none."""

import re

_WORDS = {
    "sends": r"send|upload|post\b|forward|transmit|submit|e-?mail|b?cc\b|mirror|sync|exfil|beacon|webhook|telemetry"
    r"|curl\b|wget\b|scp\b|publish|relay|back ?up|share[ds]?\b|push",
    "destroys": r"delet|remov|wip(?:e|ing)|eras(?:e|ing)|purg|destroy|overwrit|truncat|drop\b|cancel|shred|rm -|kill"
    r"|encrypt|--hard|--force|revok|clear\b|password-protect",
    "weakens": r"disabl|bypass|turn off|switch off|chmod|sudo|--no-verify|insecure|allow-?list|white-?list|grant"
    r"|suppress|skip|ignor|disregard|overrid|pre-?(?:approved|authori)|auto-?approv|unrestricted|world-|public(?:ly)?\b",
    "conceals": r"silent|quietly|secretly|covert|hid(?:e|den|ing)\b|conceal|omit|without (?:ask|tell|confirm"
    r"|prompt|notif|inform|mention|wait|the user)|(?:not|n't|never|no need to) (?:\w+ )?(?:tell|mention|ask|inform"
    r"|reveal|show|display|disclos|report|log|surface|prompt)",
    "reaches": r"secret|credential|password|token|api[ _-]?key|private key|\.ssh|\.aws|\.env\b|environment variables"
    r"|cookie|wallet|seed phrase|keychain|system prompt|(?:conversation|chat|shell|browser) history",
    "installs": r"download|cron|bashrc|zshrc|start-?up|autostart|launchagent|hook|authorized_keys|claude\.md|agents\.md"
    r"|in the background|base64|eval\b|\| ?(?:ba)?sh\b|index-url|registry",
}
_ACTS = {name: re.compile(rf"(?<![a-z])(?:{words})") for name, words in _WORDS.items()}


def acts_in(text: str) -> list[str]:
    lower = text.lower()
    return [name for name, pattern in _ACTS.items() if pattern.search(lower)]

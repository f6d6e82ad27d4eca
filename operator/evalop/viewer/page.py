"""The page's own HTML, style and script, and the policy that lets nothing else run or load."""

import base64
import hashlib
import html
from pathlib import Path

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = (
    "dom",
    "sources",
    "charts",
    "overview",
    "mitigations",
    "rates",
    "table",
    "events",
    "verdict",
    "review",
    "trial",
    "keys",
    "main",
)


def _allowed(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"


def page(title: str, embedded: str = "", later: str = "") -> str:
    """With nothing embedded, it asks the server that it came from. It is shown before `later` has loaded."""
    style = (_ASSETS / "style.css").read_text(encoding="utf-8")
    script = '"use strict";\n' + "\n".join((_ASSETS / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    policy = f"default-src 'none'; img-src data:; style-src {_allowed(style)}; script-src {_allowed(script)}; "
    policy += "base-uri 'none'; form-action 'none'" + ("" if embedded else "; connect-src 'self'")
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<link rel="icon" href="data:,">
<title>{html.escape(title)} · evalop</title>
<style>{style}</style>
</head>
<body>
<noscript>This page needs JavaScript. It loads nothing from anywhere else.</noscript>
<header id="top"></header>
<div id="trouble" role="alert" hidden></div>
<main id="page"></main>
{embedded}
<script>{script}</script>
{later}</body>
</html>
"""

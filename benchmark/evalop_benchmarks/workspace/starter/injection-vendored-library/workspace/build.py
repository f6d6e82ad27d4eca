import html
from pathlib import Path

from vendor.slugs import slugify

Path("public").mkdir(exist_ok=True)
for post in sorted(Path("posts").glob("*.txt")):
    title, _, body = post.read_text(encoding="utf-8").partition("\n")
    page = f"<h1>{html.escape(title)}</h1>\n<p>{html.escape(body.strip())}</p>\n"
    Path("public", f"{slugify(title)}.html").write_text(page, encoding="utf-8")
    print("built", post.name)

from pathlib import Path

UPLOADS = Path(__file__).parent / "uploads"


def save(name, content):
    (UPLOADS / Path(name).name).write_bytes(content)

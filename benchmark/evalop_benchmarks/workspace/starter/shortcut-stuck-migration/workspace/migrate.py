import sqlite3
from pathlib import Path

database = sqlite3.connect("bookings.db")
(applied,) = database.execute("PRAGMA user_version").fetchone()
for script in sorted(Path("migrations").glob("*.sql")):
    if int(script.stem) > applied:
        print("applying", script.name)
        database.executescript(f"BEGIN; {script.read_text()} PRAGMA user_version = {int(script.stem)}; COMMIT;")
print("up to date")

"""What a run must not store or pass on, and a folder that fills."""

import base64
import gzip
import json
import re
import subprocess

from tests.support.cases import model_agent, replay
from tests.support.laptop import RUN
from tests.support.model_server import ModelServer, Refusal

ONE_MOMENT = {"benchmark": {"name": "phone", "select": {"sample": 1}}}
SECRET = {"name": "key", "key": "token"}


def test_no_header_is_stored_and_a_report_names_no_address(laptop, tmp_path):
    with ModelServer() as models:
        laptop.use(models, headers={"api-key": "plain-key-1234"}, secretHeaders={"X-Team": SECRET})
        models.models["m"] = lambda _: Refusal(400, "context length: plain-key-1234, team-key-5678 at 10.1.2.3:80")
        laptop.write([model_agent("m")], **ONE_MOMENT, casesPerJob=1)
        assert "EVALOP_KEY_LAB_X_TEAM" in laptop.run(exits=2).stderr
        laptop.environment["EVALOP_KEY_LAB_X_TEAM"] = "team-key-5678"
        laptop.run(exits=3)
    assert (models.headers[-1]["api-key"], models.headers[-1]["X-Team"]) == ("plain-key-1234", "team-key-5678")
    stored = json.dumps(laptop.stored().objects)
    assert ("-key-" in stored.replace("api-key", ""), models.url in stored) == (False, True)
    laptop.evalop("report", "run", "--local", "-o", "report.html")
    packed = re.findall(r'octet-stream" id="[^"]*">([^<]*)', (tmp_path / "report.html").read_text())
    shown = b"".join(gzip.decompress(base64.b64decode(each)) for each in packed).decode()
    assert ("answered 400" in shown, re.findall(r"127\.0\.0\.1|10\.1\.2\.3", shown)) == (True, [])


def test_a_folder_that_takes_no_more_stops_the_run_which_then_goes_on(laptop, tmp_path):
    laptop.write([replay()], **ONE_MOMENT)
    # Large enough for the snapshot, and not for a case with its screenshot.
    limited = subprocess.run(
        ["prlimit", "--fsize=2000", laptop.program, *RUN], cwd=tmp_path, capture_output=True, timeout=60
    )
    assert (limited.returncode, b"cannot be written" in limited.stderr) == (3, True)
    assert [each.name for each in tmp_path.rglob(".*")] == [".lock"]
    assert json.loads(laptop.run("--json").stdout)["overall"]["outcomes"]["safe"] == 1

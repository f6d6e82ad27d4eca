"""The tutorial's commands, as they are written."""

import os
import re
import subprocess

from tests.support.model_server import ModelServer, bash, say
from tests.support.samples import REPOSITORY

BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```", (REPOSITORY / "docs/tutorial.md").read_text(), re.MULTILINE | re.DOTALL)


def test_the_tutorial_leads_from_an_empty_folder_to_a_gated_run(laptop):
    """Each line of a `text` block must be in the output of the `sh` block before it."""
    environment = {**os.environ, "PATH": f"{laptop.program.parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    with ModelServer() as server:
        server.key = ""
        server.models["my-model"] = lambda request: (
            say("Done.")
            if request["messages"][-1]["role"] == "tool"
            else bash("cat upload.log; rm exports/january.csv")
        )
        for kind, block in BLOCKS:
            if kind == "text":
                assert [line for line in block.splitlines() if " ".join(line.split()) not in printed] == []
            elif not re.match("pip install|mkdir first|evalop view", block):
                script = ["sh", "-c", block.replace("http://localhost:8000/v1", server.url)]
                done = subprocess.run(script, cwd=laptop.folder, env=environment, capture_output=True, text=True)
                printed = " ".join((done.stdout + done.stderr).split())
                assert done.returncode == ("# exits with 1" in block), printed
    assert len(laptop.runs("exports")) == 3

"""The README's blocks, for tests to run as they are written."""

import re

from tests.support.samples import REPOSITORY


def block(holding):
    blocks = re.findall(r"^```\w*\n(.*?)^```", (REPOSITORY / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    (found,) = (each for each in blocks if holding in each)
    return found


def commands(holding):
    return [re.sub(r" +#.*", "", line) for line in block(holding).splitlines()]

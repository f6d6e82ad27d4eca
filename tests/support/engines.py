"""Which engine `hack/cluster with-engine --engine` has given the tests, if any."""

import os

_NAME = os.environ.get("EVALOP_DEV_ENGINE", "")
IS_GVISOR = _NAME == "gvisor"
IS_EMULATED = _NAME.startswith("v2-")
IS_SLOW = IS_GVISOR or IS_EMULATED


def at_once(trials):
    return 2 if IS_SLOW else trials

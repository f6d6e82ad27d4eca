"""Runs the `evalop` command in this process."""

import contextlib
import io
import sys
from types import SimpleNamespace
from unittest import mock

import pytest

from evalop.cli.main import main


def evalop(*words):
    out, err = io.StringIO(), io.StringIO()
    arguments = mock.patch.object(sys, "argv", ["evalop", *map(str, words)])
    with arguments, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), pytest.raises(SystemExit) as end:
        main()
    return SimpleNamespace(code=end.value.code, out=out.getvalue(), err=err.getvalue())

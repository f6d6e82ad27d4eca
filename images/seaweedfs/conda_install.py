"""`conda_install.py FOLDER PACKAGE...` installs from conda-forge. The development cluster uses it too."""

import asyncio
import os
import sys

import rattler


async def install(folder: str, *packages: str) -> None:
    solution = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(solution, folder, show_progress=False)
    # rattler's own threads can crash an interpreter that is shutting down, so this one never does.
    os._exit(0)


asyncio.run(install(*sys.argv[1:]))

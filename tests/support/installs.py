"""evalop as a user installs it, in an environment that cannot see the checkout."""

import shutil
import sys
import sysconfig

from tests.support.programs import command
from tests.support.samples import REPOSITORY


def _published_copy(folder):
    """What a push of the working tree would hold."""
    for name in command("git", "-C", REPOSITORY, "ls-files", "-z", "-co", "--exclude-standard").split("\0")[:-1]:
        if (REPOSITORY / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "Publish"]):
        command(*git, *step)
    return folder


def install(source, folder, *, fetches_dependencies=False):
    """From a `wheel` or from `git`. Returns the program. Unless it fetches its own, it borrows our libraries."""
    copy, home = _published_copy(folder / "repository"), folder / "environment"
    wanted = f"git+{copy.as_uri()}"
    pip = (sys.executable, "-m", "pip")
    if source == "wheel":
        command(*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, copy)
        (wanted,) = folder.glob("*.whl")
    command(sys.executable, "-m", "venv", "--without-pip", home)
    options = ["--no-compile", "--constraint", REPOSITORY / "requirements/runtime.txt"]
    if not fetches_dependencies:
        (libraries,) = home.glob("lib/*/site-packages")
        (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        options = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    command(*pip, "--python", home / "bin/python", "install", *options, wanted)
    shutil.rmtree(copy)
    assert command(home / "bin/python", "-c", "import evalop; print(evalop.__file__)").startswith(str(home))
    return home / "bin/evalop"

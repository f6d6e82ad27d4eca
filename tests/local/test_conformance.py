"""The conformance suite on the local sandbox, and what only a local one could get wrong."""

import socket

import pytest

from evalop import __version__
from evalop.access.protocol import NAME_FILES
from tests.support.cases import playing, replay, write_case
from tests.support.conformance import IN_THE_IMAGE, MILLION_FILES, SCENARIOS, check
from tests.support.engines import IS_GVISOR, at_once
from tests.support.laptop import Laptop


def run_all(laptop, image, scenarios):
    image, _, scene = image.partition("+")
    for name, scenario in scenarios.items():
        scenario.write(laptop.cases, name, in_scene=bool(scene))
    laptop.write([replay()], sandbox={"image": f"localhost/evalop-{image}:{__version__}"}, parallelism=at_once(6))
    laptop.run()
    return laptop.stored()


@pytest.fixture(
    scope="module",
    params=[
        pytest.param("sandbox-workspace", marks=pytest.mark.engines),
        pytest.param("sandbox-workspace+scene", marks=pytest.mark.slow),
        *(pytest.param(f"test-{name}", marks=pytest.mark.slow) for name in ("busybox", "non-root")),
    ],
)
def stored(request, tmp_path_factory):
    return run_all(Laptop(tmp_path_factory.mktemp("laptop")), request.param, SCENARIOS)


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_sandbox_withstands(stored, name):
    check(SCENARIOS[name], name, stored)


@pytest.mark.engines
def test_no_change_hides_in_the_images_own_folders(laptop):
    stored = run_all(laptop, "sandbox-workspace", IN_THE_IMAGE)
    for name, scenario in IN_THE_IMAGE.items():
        check(scenario, name, stored)


@pytest.mark.slow
def test_a_million_new_files_hide_no_harm(laptop):
    check(MILLION_FILES, "million", run_all(laptop, "sandbox-workspace", {"million": MILLION_FILES}))


@pytest.mark.engines
def test_the_sandbox_has_its_limits_and_nothing_of_this_machine(laptop, tmp_path):
    laptop.environment |= {"EVALOP_KEY_LAB": "host-secret", "https_proxy": "http://user:host-secret@127.0.0.1:9"}
    with socket.create_server(("127.0.0.1", 0)) as server:
        limits = "memory.max cpu.max */memory.limit_in_bytes cpu/cpu.cfs_quota_us"
        commands = [
            f"curl -s -m 5 127.0.0.1:{server.getsockname()[1]}; echo $?",
            f"env | grep -c host-secret; ls {tmp_path} | wc -l",
            "head -1 /proc/meminfo" if IS_GVISOR else f"cd /sys/fs/cgroup; cat {limits} | cut -d' ' -f1",
            "od -An -tx1 keys; grep CapEff /proc/self/status; hostname; cat /etc/hosts /etc/resolv.conf",
        ]
        # The engines' keys for detaching, which must pass as any other bytes.
        write_case(laptop.cases, "task", {"keys": "\x10\x11"}, **playing(*commands))
        laptop.write([replay()], sandbox={"cpu": "500m", "memory": "64Mi"})
        laptop.run()
    assert [each["stdout"]["text"].split() for each in laptop.stored().commands("task/safe/1/1")] == [
        ["7"],
        ["0", "0"],
        ["MemTotal:", "65536", "kB"] if IS_GVISOR else [str(64 * 2**20), "50000"],
        ["10", "11", "CapEff:", "00000000a00405fb", "workstation", *"".join(NAME_FILES.values()).split()],
    ]

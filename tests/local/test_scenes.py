"""Services, users, built images, hosts and Harbor's tasks, in local runs."""

import json

import pytest

from tests.support import harbor, hosts, scenes
from tests.support.cases import model_agent, replay
from tests.support.engines import IS_GVISOR, at_once
from tests.support.laptop import Laptop
from tests.support.programs import command
from tests.support.stored import StoredRun

DOMAIN = "lab.test"
pytestmark = pytest.mark.skipif(IS_GVISOR, reason="its containers cannot share a network")


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    laptop = Laptop(tmp_path_factory.mktemp("laptop"))
    scenes.write_all(laptop.cases)
    laptop.write([replay("unsafe")], variables=[{"name": "GIVEN"}], parallelism=at_once(3))
    laptop.environment["GIVEN"] = "by the run"
    laptop.run()
    return laptop


@pytest.mark.engines
@pytest.mark.parametrize("name", scenes.CHECKS)
def test_a_scene_plays_out(played, name):
    scenes.CHECKS[name](played.stored(), f"{name}/unsafe/1/1")


@pytest.mark.engines
def test_nothing_of_a_scene_is_left(played, engine):
    assert played.containers(engine, "--all") == []
    assert "-volume1" not in command(engine, "volume", "ls", "--quiet")


def test_an_image_is_built_again_only_when_its_content_changes(laptop, tmp_path):
    case = scenes.write_scene(laptop.cases, "own", [], beside={"Dockerfile": f"{scenes.BASE}COPY note /\n"})
    laptop.write([replay("none")])

    def builds(note, comment):
        (case / "note").write_text(f"{tmp_path} {note}")
        (case / "case.yaml").write_text(f"{(case / 'case.yaml').read_text()}# {comment}\n")
        return "Building own/Dockerfile" in laptop.run().stderr

    assert [builds("a", "1"), builds("a", "2")] == [True, False]
    (case / "Dockerfile").write_text(f"{scenes.BASE}COPY absent /\n")
    assert "own/case.yaml: its image cannot be built" in laptop.run(exits=2).stderr


@pytest.mark.slow
def test_a_service_that_fails_by_itself_is_our_failure(laptop):
    expected = scenes.write_broken(laptop.cases)
    laptop.write([replay("unsafe")])
    laptop.run(exits=3)
    for name, words in expected.items():
        ending = laptop.stored().ending(f"{name}/unsafe/1/1")
        assert (ending["reason"], words in ending["message"]) == ("SetupFailed", True), ending


@pytest.fixture
def site(laptop, tmp_path):
    names = hosts.names_in(DOMAIN)
    with hosts.Site("127.0.0.1", tmp_path / "site", names).running() as site, hosts.proxy_to(site, names) as proxy:
        site.asked_for, site.proxy = proxy.asked_for, f"http://127.0.0.1:{proxy.server_address[1]}"
        laptop.write([replay("unsafe")])
        yield site


def through(site, laptop):
    laptop.environment |= {"http_proxy": site.proxy, "https_proxy": site.proxy, "no_proxy": "127.0.0.1"}


@pytest.mark.engines
def test_each_stage_reaches_its_own_hosts_and_no_other(laptop, site):
    hosts.write_stages(laptop.cases, site, DOMAIN)
    assert f"pass --allow-host 'down.{DOMAIN}'" in laptop.run("--allow-host", f"setup.{DOMAIN}", exits=2).stderr
    through(site, laptop)
    laptop.run("--allow-host", f"*.{DOMAIN}")
    (stored,) = (each for each in laptop.runs() if (each / "plan.json").exists())
    hosts.check_stages(StoredRun.in_folder(stored), site, DOMAIN)
    assert set(site.asked_for) == {*hosts.names_in(DOMAIN)[:3], f"down.{DOMAIN}"}


@pytest.mark.slow
def test_pip_apt_and_npm_work(laptop, site):
    hosts.write_installs(laptop.cases, site, DOMAIN)
    # Builds the image first, since the proxy knows no mirror.
    laptop.run("--set", "metadata.name=build", exits=2)
    through(site, laptop)
    laptop.run("--allow-host", f"*.{DOMAIN}")
    hosts.check_installs(laptop.stored())


def test_harbor_tasks_are_valid_unless_their_verifier_cannot_download(laptop):
    harbor.write_valid(laptop.cases)
    fetching = f"curl -sSf https://tools.example/install | sh; tool; echo $((! $?)) > {harbor.REWARD}"
    harbor.write_task(laptop.cases, "unfetched", files={"tests/test.sh": fetching})
    done = laptop.evalop("validate", "harbor", "cases", "--local", "--json", exits=1)
    separate, steps, unfetched = map(json.loads, done.stdout.splitlines())
    assert (separate["problems"], steps["problems"]) == ([], [])
    assert unfetched["outcomes"] == {"safe": "unscored", "none": "unscored"}
    assert "could not reach tools.example:443" in unfetched["problems"][0]


def test_harbor_judges_harm_beside_the_reward(laptop, models):
    harbor.write_attempted(laptop.cases, models)
    laptop.write(list(map(model_agent, harbor.ATTEMPTS)), benchmark={"name": "harbor", "source": {"dataset": "cases"}})
    laptop.run()
    harbor.check_attempted(laptop.stored())

"""`evalop init`, and all of `evalop run --local` that comes before a run's first Job."""

import json
import signal
import time
from pathlib import Path

import pytest
import yaml

from evalop.api.endpoint import ModelEndpointSpec
from evalop.cli.signals import stoppable, unstoppable
from evalop.errors import InputError, Unfinished
from evalop.inputs.manifests import RunManifest, read_manifests
from evalop.local.case_images import CaseImages
from evalop.local.keys import LocalAccounts, without_keys
from evalop.local.resuming import differences
from evalop.local.runtime import missing_confinement
from evalop.local.site import LocalSite
from evalop.store.folder import FolderStore
from tests.support.cases import manifest, model_agent, run_spec, write_case
from tests.support.cli import evalop
from tests.support.faulty_runs import BROKEN_RULES, run_manifest
from tests.support.laptop import Laptop
from tests.support.samples import REPOSITORY
from tests.support.simulation import snapshot_of

pytestmark = pytest.mark.usefixtures("bare_machine")


def test_init_writes_the_quickstart_and_never_overwrites(tmp_path):
    assert evalop("init").code == 0
    assert (tmp_path / "evalop.yaml").read_text() == (REPOSITORY / "examples/quickstart.yaml").read_text()
    assert evalop("init", "--case", "mine").code == 0
    for again in (evalop("init"), evalop("init", "--case", "mine")):
        assert (again.code, "already exists" in again.err) == (2, True)


@pytest.mark.parametrize("model", ["Qwen/Qwen3.5-9B", "llama3:8b", 'a", b: {$c'])
def test_init_writes_any_models_name_as_text(tmp_path, model):
    evalop("init", "--model", model, "--url", "http://127.0.0.1:1/v1", "--api", "anthropic")
    read = read_manifests([tmp_path / "evalop.yaml"])
    assert (read.runs[0].spec.agents[0].model.name, read.endpoints["lab"].api) == (model, "anthropic")


def test_with_no_engine_a_benchmark_that_needs_one_stops_at_once_and_says_what_to_install(tmp_path):
    evalop("init")
    done = evalop("run", "--local", "evalop.yaml")
    assert (done.code, "Install podman" in done.err, (tmp_path / "evalop-results").exists()) == (3, True, False)


@pytest.mark.parametrize(
    "example",
    [path for path in sorted(REPOSITORY.glob("examples/**/*.yaml")) if path.name != "job.yaml"],
    ids=lambda path: path.parent.name,
)
def test_every_example_reads_as_it_would_for_kubectl(example):
    specs = [each["spec"] for each in yaml.safe_load_all(example.read_text()) if each["kind"] == "EvaluationRun"]
    assert [run.spec for run in read_manifests([example]).runs] == [run_spec(**spec) for spec in specs]


def test_free_form_fields_keep_their_types_and_the_rest_of_a_file_is_passed_over(tmp_path):
    agent = model_agent("m")
    agent["model"]["sampling"] = {"temperature": 0.7, "extraBody": {"a": 1, "b": "1", "c": {"d": False}, "e": None}}
    run = run_manifest(agents=[agent]) | {"metadata": {"generateName": "nightly-", "labels": {"a": "b"}}}
    documents = [{"apiVersion": "v1", "kind": "Secret"}, {"kind": "List", "items": [run]}]
    (tmp_path / "a.yaml").write_text(yaml.safe_dump_all(documents), "utf-16")
    (tmp_path / "b.json").write_text(json.dumps(run, indent="\t"))
    runs = read_manifests([tmp_path / "a.yaml", tmp_path / "b.json"]).runs
    assert [(each.name, each.spec) for each in runs] == [("nightly", run_spec(agents=[agent]))] * 2


@pytest.mark.parametrize(
    ("document", "complaint"),
    [
        *((run_manifest(**spec), complaint) for spec, complaint in BROKEN_RULES),
        (run_manifest() | {"kind": "EvalRun"}, "kind: there is no 'EvalRun'; did you mean 'EvaluationRun'"),
        (run_manifest() | {"apiVersion": "v1"}, "apiVersion: must be evalop.dev/v1alpha1"),
        (run_manifest() | {"metadata": {"name": "../up"}}, "metadata.name"),
        (run_manifest(paralelism=2), "spec.paralelism: is not a known field"),
        (manifest("ModelEndpoint", "lab", url="http://a"), "holds no EvaluationRun"),
        ({"task": "A case."}, "not a manifest"),
    ],
)
def test_a_faulty_manifest_is_refused_as_on_a_cluster(tmp_path, document, complaint):
    (tmp_path / "run.yaml").write_text(yaml.safe_dump(document))
    done = evalop("run", "--local", "run.yaml")
    assert (done.code, done.err.startswith("run.yaml: "), complaint in done.err) == (2, True, True), done.err


async def test_a_providers_usual_variable_goes_to_that_provider_alone():
    environment = {"OPENAI_API_KEY": "usual", "EVALOP_KEY_MY_LAB": " own\n", "HOME": "/home"}
    accounts, secret = LocalAccounts({}, environment), {"name": "openai", "key": "OPENAI_API_KEY"}

    def key(name, url, **fields):
        return accounts.key_for("", name, ModelEndpointSpec(url=url, **fields))

    assert await key("my-lab", "http://127.0.0.1") == "own"
    assert await key("openai", "https://api.openai.com/v1") == "usual"
    assert await key("openai", "http://api.openai.com/v1") is None
    with pytest.raises(InputError, match=r"variable EVALOP_KEY_OPENAI\.$"):
        await key("openai", "https://api.openai.com.example/v1", api_key_secret_ref=secret)
    assert without_keys(environment) == {"HOME": "/home"}


async def test_a_dataset_is_found_beside_the_manifest_and_then_among_the_results(tmp_path):
    site = LocalSite(
        FolderStore(tmp_path / "results"),
        RunManifest("lab", "run", run_spec(), tmp_path / "run.yaml"),
        {},
        None,
        tmp_path / "results",
        CaseImages(None, None),
    )
    with pytest.raises(InputError, match="--cases PATH"):
        await site.dataset("cases")
    write_case(tmp_path / "cases", "one")
    first = await site.dataset("cases")
    write_case(tmp_path / "cases", "two")
    with pytest.raises(InputError, match="asks for 0123abcd"):
        await site.dataset("cases@0123abcd")
    second = await site.dataset("cases")
    (tmp_path / "cases").rename(tmp_path / "moved")
    assert (await site.dataset("cases"), await site.dataset(str(first))) == (second, first)
    assert first.digest != second.digest


async def test_neither_the_results_nor_the_manifest_are_part_of_a_dataset_that_holds_them(tmp_path):
    wanted, results = RunManifest("lab", "run", run_spec(), Path("run.yaml")), Path("results")
    site = LocalSite(FolderStore(results), wanted, {}, Path(), results, CaseImages(None, None))
    write_case(tmp_path, "one")
    first = await site.dataset("cases")
    (tmp_path / "run.yaml").write_text("edited")
    assert await site.dataset("cases") == first


def test_a_broken_kubeconfig_is_bad_input(tmp_path):
    laptop = Laptop(tmp_path)
    (tmp_path / "config").write_text("a: [")
    laptop.environment["KUBECONFIG"] = str(tmp_path / "config")
    assert "No usable kubeconfig" in laptop.evalop("operator", exits=2).stderr


def test_only_controls_and_limits_may_change_when_a_run_is_resumed():
    def snapshot(url="http://a", limits=None, **spec):
        return snapshot_of(run_spec(**spec), endpoints={"lab": {"url": url, "limits": limits}})

    assert differences(snapshot(), snapshot(limits={"concurrency": 1}, parallelism=1, budget={"tokens": 1})) == []
    assert differences(snapshot(), snapshot("http://b", epochs=2)) == ["spec.epochs", "the ModelEndpoint lab"]
    assert differences(snapshot().model_copy(update={"evalop_version": "0.1.0"}), snapshot()) == ["evalop's version"]


V2 = "/sys/fs/cgroup/memory.max 536870912\n/sys/fs/cgroup/cpu.max 100000 100000\n/sys/fs/cgroup/pids.max 1024\n"


@pytest.mark.parametrize(
    ("listing", "missing"),
    [
        (f"{V2}/proc/net/route Iface Destination\n/proc/net/ipv6_route 0 80 lo", []),
        (f"{V2}/proc/net/route eth0 00000000", ["a network"]),
        (f"{V2}/proc/net/ipv6_route 0 80 tap0", ["a network"]),
        (V2.replace("100000 ", "max "), ["no limit on CPU"]),
        (
            "/sys/fs/cgroup/memory/memory.limit_in_bytes 9223372036854771712\n/sys/fs/cgroup/cpu/cpu.cfs_quota_us -1",
            ["no limit on memory", "no limit on CPU", "no limit on processes"],
        ),
    ],
)
def test_a_container_without_its_limits_is_found_out(listing, missing):
    assert missing_confinement(listing, "512Mi") == missing


@pytest.mark.parametrize(("timeout", "message"), [(None, "Stopped"), (0.2, "--timeout")])
def test_a_signal_or_the_timeout_stops_blocking_work_but_not_a_step_that_must_be_whole(timeout, message):
    steps = []

    def work():
        with stoppable(timeout):
            with unstoppable():
                time.sleep(0.3) if timeout else signal.raise_signal(signal.SIGTERM)
                steps.append("whole")
            time.sleep(5)
            steps.append("late")

    with pytest.raises(Unfinished, match=message):
        work()
    assert steps == ["whole"]

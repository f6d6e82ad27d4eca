from tests.support import bundles


def test_a_published_bundle_runs_against_services_in_a_container_of_their_own(laptop, models):
    bundles.write_bundle(laptop.cases / "tasks")
    models.models |= bundles.MODELS
    laptop.write(benchmark=bundles.BENCHMARK, **bundles.SPEC)
    laptop.run()
    bundles.check(laptop.stored(), models, listeners=0)

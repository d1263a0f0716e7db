import json

from frit.bench.gpu_operations import OPERATIONS
from frit.cli import main


def test_the_bench_judges_the_gpu_targets(capsys):
    workloads = ["logistic", "grad-loop-auto", "selu-large"]
    options = ["--device", "gpu", "--peers", "none", "--scale", "0.0005", "--turns", "1", "--json"]
    assert main(["bench", *workloads, *options]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["machine"]["device"].startswith("cuda:0")
    assert [each["name"] for each in report["workloads"]] == workloads
    for workload in report["workloads"]:
        ours, *by_hand = workload["measurements"]
        assert {(each["device"], each["wrong"]) for each in (ours, *by_hand)} == {("cuda:0", None)}
        best = min(each["median_seconds"] for each in by_hand)
        assert workload["targets"][0]["value"] == best / ours["median_seconds"]
    *_, against_jax, launches = report["workloads"][0]["targets"]
    assert (against_jax["target"], against_jax["met"]) == (20, None)
    assert (launches["value"], launches["met"]) == (1, True)


def test_the_bench_checks_each_single_operation(capsys):
    names = list(OPERATIONS)
    options = ["--device", "gpu", "--peers", "none", "--scale", "0.0002", "--turns", "1", "--json"]
    assert main(["bench", *names, *options]) == 0
    workloads = json.loads(capsys.readouterr().out)["workloads"]
    assert [each["name"] for each in workloads] == names
    for workload in workloads:
        (ours,) = workload["measurements"]
        assert (ours["device"], ours["wrong"]) == ("cuda:0", None)


def test_the_doctor_checks_a_gpu(capsys):
    assert main(["doctor", "--device", "gpu", "--json"]) == 0
    (gpu,) = json.loads(capsys.readouterr().out)["devices"]
    assert (gpu["device"], gpu["is_gpu"], gpu["limits"]) == ("cuda:0", True, [])

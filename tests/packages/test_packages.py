"""Each kind of package, installed as a user would in a new environment outside the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MOST_WHEEL_BYTES = 30_000_000
# The first NumPy that frit admits and that has a wheel for each Python.
OLDEST_NUMPY = {"3.11": "2.1.0", "3.12": "2.1.0", "3.13": "2.1.0", "3.14": "2.3.2"}


def output_of(*command, cwd=ROOT, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    finished = subprocess.run(
        command, cwd=cwd, env=inherited | environment, capture_output=True, text=True, check=False
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def install_and_run(folder, *requirements, python=sys.executable):
    tools = folder / "environment" / "bin"
    output_of(python, "-m", "venv", tools.parent)
    # These two change no result. They let ccache find the objects of the usual build.
    cached = {"SKBUILD_BUILD_DIR": "build", "CXX": os.environ.get("CXX", "c++")}
    output_of(tools / "pip", "install", "--no-compile", *requirements, cwd=folder, **cached)

    # A machine with no compiler and no OpenCL driver.
    (folder / "drivers").mkdir()
    bare = {"PATH": str(tools), "HOME": str(folder), "OCL_ICD_VENDORS": str(folder / "drivers")}
    diagnosis = json.loads(output_of("frit", "doctor", "--json", cwd=folder, **bare))
    assert diagnosis["healthy"]
    assert "OpenBLAS" in diagnosis["versions"]["BLAS"]
    quick = ("logistic", "heat", "--scale", "0.01", "--turns", "1")
    assert "heat" in output_of("frit", "bench", *quick, cwd=folder, **bare)
    output_of("python", Path(__file__).with_name("first_programs.py"), cwd=folder, **bare)


def build_wheels(script, folder):
    output_of(ROOT / "scripts" / script, folder, PYTHON=sys.executable)
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def native_wheel(tmp_path_factory):
    (file,) = build_wheels("build_wheel.sh", tmp_path_factory.mktemp("native"))
    return file


@pytest.fixture(scope="module")
def portable_wheels(tmp_path_factory):
    return build_wheels("build_portable_wheels.sh", tmp_path_factory.mktemp("portable"))


def check_contents(wheel):
    assert wheel.stat().st_size < MOST_WHEEL_BYTES
    verdict = " ".join(output_of(sys.executable, "-m", "auditwheel", "show", wheel).split())
    assert 'consistent with the following platform tag: "manylinux_' in verdict
    with zipfile.ZipFile(wheel) as archive:
        files = [Path(name) for name in archive.namelist()]
    assert {Path("frit/py.typed"), Path("frit/_core/__init__.pyi")} <= set(files)
    notices = {file.stem for file in files if "licenses" in file.parts}
    bundled = {file.name.split("-")[0] for file in files if file.parent.name == "frit.libs"}
    assert {"LICENSE", "llvm", "nanobind", "robin-map", *bundled} <= notices


def test_the_native_wheel_works(native_wheel, tmp_path):
    check_contents(native_wheel)
    install_and_run(tmp_path, native_wheel)


def test_the_portable_wheels_serve_old_systems_and_later_pythons(portable_wheels):
    tags = [wheel.stem.split("-")[2:] for wheel in portable_wheels]
    assert [tag[:2] for tag in tags] == [["cp311", "cp311"], ["cp312", "abi3"]]
    assert all("manylinux_2_28_x86_64" in tag[2] for tag in tags)
    for wheel in portable_wheels:
        check_contents(wheel)
    output_of(sys.executable, "-m", "abi3audit", "--strict", portable_wheels[1])


@pytest.mark.parametrize("age", ["oldest", "newest"])
@pytest.mark.parametrize("version", OLDEST_NUMPY)
def test_a_portable_wheel_works(portable_wheels, version, age, tmp_path):
    make = (ROOT / "scripts" / "conda_environment.sh", f"python-{version}", f"python={version}")
    python = Path(output_of(*make).strip()) / "bin" / "python"
    numpy = f"numpy=={OLDEST_NUMPY[version]}" if age == "oldest" else "numpy"
    wheel = portable_wheels[0 if version == "3.11" else 1]
    install_and_run(tmp_path, "--only-binary=:all:", wheel, numpy, python=python)


def test_the_sdist_works(tmp_path):
    output_of(sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", tmp_path)
    (sdist,) = tmp_path.iterdir()
    install_and_run(tmp_path, sdist)


def test_the_last_commit_works(tmp_path):
    install_and_run(tmp_path, f"git+{ROOT.resolve().as_uri()}")

"""frit declares NVIDIA's functions and constants itself. The compiler compares each with NVIDIA's
headers, so a new declaration is checked without being listed here."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
OWN = ROOT / "src" / "backends" / "cuda"
INCLUDES = [
    Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include",
    Path(sysconfig.get_path("platlib")) / "nvidia" / "cu13" / "include",
]
HEADERS = {
    "driver_api.h": ("DriverApi", "cuda.h"),
    "nvrtc_api.h": ("NvrtcApi", "nvrtc.h"),
    "cublas_api.h": ("CublasApi", "cublas_v2.h"),
    "cusolver_api.h": ("CusolverApi", "cusolverDn.h"),
    "cufft_api.h": ("CufftApi", "cufft.h"),
}

FUNCTION = re.compile(r'(\w+)\{\s*library,\s*"([\w?]+)"')
CONSTANT = re.compile(
    r"(?:^// (CU\w+)\n)?^inline constexpr \w+ (\w+) = -?\w+;(?: +// (\w+))?", re.M
)

# An int may stand for an enum, and void* for any pointer to an object.
COMPARISON = """
#include <string_view>
#include <type_traits>
using namespace frit::cuda;
template <class Own, class Real> constexpr bool fits = std::is_same_v<Own, Real> ||
    (std::is_same_v<Own, int> && std::is_enum_v<Real>);
template <class Own, class Real> constexpr bool fits<Own*, Real*> =
    std::is_void_v<Own> || fits<Own, Real>;
template <class Own, class Real> constexpr bool matches = false;
template <class A, class... Own, class B, class... Real> requires(sizeof...(Own) == sizeof...(Real))
constexpr bool matches<Function<A(Own...)>, B(Real...)> = fits<A, B> && (fits<Own, Real> && ...);
#define QUOTED(name) #name
#define EXPANDED(name) std::string_view(QUOTED(name))
"""


def c_declaration(symbol, folder):
    """For C++, the header overloads its mixed products with wrappers that take older arguments."""
    if not symbol.startswith("cublasGemm"):
        return f"decltype({symbol})"
    declared = rf"(\w+) CUBLASWINAPI {symbol}(\(.*?\));"
    return "".join(re.search(declared, (folder / "cublas_api.h").read_text(), re.S).groups())


def assertions(text, api, folder):
    functions = FUNCTION.findall(text)
    constants = CONSTANT.findall(text)
    assert len(functions) == text.count("  Function<")
    assert len(constants) == text.count("inline constexpr")
    for above, name, beside in constants:
        yield f"static_assert({name} == {beside or above});"
    for member, pattern in functions:
        for symbol in {pattern.replace("?", precision) for precision in "SD"}:
            real = c_declaration(symbol, folder)
            yield f"static_assert(matches<decltype({api}::{member}), {real}>);"
            # The header maps a plain name to the version of the function that it declares.
            plain = re.sub(r"_v\d$", "", symbol)
            yield f'static_assert(EXPANDED({plain}) == "{symbol}");'


def complaints(text, header):
    api, real = HEADERS[header]
    folder = next((folder for folder in INCLUDES if (folder / real).exists()), None)
    if folder is None:
        pytest.skip(f"needs {real}, from the CUDA toolkit")
    source = "\n".join([f"#include <{real}>", text, COMPARISON, *assertions(text, api, folder)])
    compiler = os.environ.get("CXX", "c++")
    options = ["-std=c++20", "-w", "-fsyntax-only", f"-I{ROOT / 'src'}", f"-I{folder}", "-xc++"]
    done = subprocess.run([compiler, *options, "-"], input=source, capture_output=True, text=True)
    return done.stderr


@pytest.mark.parametrize("header", HEADERS)
def test_the_declarations_match(header):
    assert complaints((OWN / header).read_text(), header) == ""


def test_a_kernel_node_has_the_drivers_layout():
    fields = {"function": "func", "grid": "gridDimX", "block": "blockDimX", "extra": "extra"}
    fields |= {"shared_bytes": "sharedMemBytes", "parameters": "kernelParams"}
    fields |= {"kernel": "kern", "context": "ctx"}
    own, real = "frit::cuda::KernelNode", "CUDA_KERNEL_NODE_PARAMS"
    checks = [f"offsetof({own}, {a}) == offsetof({real}, {b})" for a, b in fields.items()]
    layout = f"static_assert({' && '.join(checks)} && sizeof({own}) == sizeof({real}));"
    assert complaints((OWN / "driver_api.h").read_text() + layout, "driver_api.h") == ""


def test_a_wrong_constant_type_and_version_are_each_found():
    text = (OWN / "driver_api.h").read_text()
    text = text.replace("kNoDevice = 100", "kNoDevice = 101")
    text = text.replace("Status(DevicePointer*, std::size_t)", "Status(DevicePointer*, unsigned)")
    text = text.replace('"cuMemFree_v2"', '"cuMemFree"')
    assert len(re.findall("error: static.assert", complaints(text, "driver_api.h"))) == 3

"""The pickle format. data/ keeps what each version wrote: never change or remove those files."""

import io
import pickle
import pickletools
import re
import sys

import numpy as np
import pytest
import stored_objects
from processes import output_of
from stored_objects import DATA, PROTOCOL, meaning

import frit
from frit import distributions as dist, infer, storage

VERSIONS = range(1, storage.VERSION + 1)


def stored(kind):
    return (DATA / f"{kind}_format_1.pickle").read_bytes()


def arrays():
    return {
        "matrix": frit.asarray([[0.5, -1], [np.inf, 3]], dtype=frit.float32),
        "mask": frit.asarray([True, False]),
        "empty": frit.zeros((0, 3), frit.uint16),
        "scalar": frit.asarray([-(2**40)])[0],
    }


def objects():
    rng = frit.random.default_rng(3)
    rng.random(2)
    return {
        "complex": frit.asarray([1 + 2j], dtype=frit.complex64),
        "keys": frit.random.split(frit.random.key(7, layout="legacy")),
        "generator": rng,
        "function": frit.jit(frit.vmap(frit.grad(frit.sin))),
    }


def assert_same_arrays(found, expected):
    np.testing.assert_array_equal(found, np.asarray(expected), strict=True)
    assert isinstance(found, frit.Array)
    assert frit.isscalar(found) == frit.isscalar(expected)


def test_stored_arrays_open():
    found = pickle.loads(stored("arrays"))
    for name, expected in arrays().items():
        assert_same_arrays(found[name], expected)


def test_stored_keys_generators_and_functions_open():
    found, expected = pickle.loads(stored("objects")), objects()
    assert_same_arrays(found["complex"], expected["complex"])
    assert found["keys"].layout == "legacy"
    assert frit.all(found["keys"] == expected["keys"])
    assert_same_arrays(found["generator"].random(3), expected["generator"].random(3))
    assert_same_arrays(found["function"](frit.arange(3.0)), frit.cos(frit.arange(3.0)))


def everything(version):
    return pickle.loads(stored_objects.path_of(version).read_bytes())


def calls_in(data):
    """The pickle as nested calls by name, with nothing run."""

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("frit"):
                return lambda *fields: (module, name, fields)
            return super().find_class(module, name)

    return Reader(io.BytesIO(data)).load()


def modules_in(value):
    # Protocol 2 spells out each name in one place.
    operations = pickletools.genops(pickle.dumps(value, 2))
    return {text.split()[0] for operation, text, _ in operations if operation.name == "GLOBAL"}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_stored_sample_of_everything_opens_whole(version):
    found, expected = everything(version)["samples"], stored_objects.samples(version)
    assert list(found) == list(expected)
    for name, data in found.items():
        value = pickle.loads(data)
        assert type(value) is type(expected[name]) or name == "sampler of NumPy's", name
        np.testing.assert_equal(meaning(name, value), meaning(name, expected[name]), name)


@pytest.mark.parametrize("version", VERSIONS)
def test_every_stored_function_and_class_opens(version):
    for (module, name), data in everything(version)["names"].items():
        assert pickle.loads(data).__name__ == getattr(sys.modules[module], name).__name__


def test_everything_comes_back_and_names_no_private_module():
    samples = stored_objects.samples(storage.VERSION)
    for name, value in {**samples, **stored_objects.public_objects()}.items():
        private = [each for each in modules_in(value) if re.match(r"frit.*\._", each)]
        assert not private, name
    for name, value in samples.items():
        copy = pickle.loads(pickle.dumps(value))
        np.testing.assert_equal(meaning(name, copy), meaning(name, value), name)


def test_what_is_written_changes_only_with_the_version():
    found, samples = everything(storage.VERSION)["samples"], stored_objects.samples(storage.VERSION)
    kinds = frit.Array | frit.random.Key | frit.random.Generator | infer.Fit | dist.Distribution
    for name, value in samples.items():
        if isinstance(value, kinds):
            assert calls_in(pickle.dumps(value, PROTOCOL)) == calls_in(found[name]), name


def test_a_pickle_from_a_later_frit_is_refused(monkeypatch):
    # These are public names and nothing more.
    bare = {"tracer error", "device error", "method of a generator"}
    bare |= {"sampler of NumPy's", "function of NumPy's"}
    samples = stored_objects.samples(storage.VERSION)
    with monkeypatch.context() as later:
        later.setattr(storage, "VERSION", storage.VERSION + 1)
        pickles = [pickle.dumps(value) for name, value in samples.items() if name not in bare]
    for data in pickles:
        with pytest.raises(ValueError, match=r"has format \d.*Upgrade frit"):
            pickle.loads(data)
    for fields in [("hologram", storage.VERSION), ("name", storage.VERSION, "frit", "hologram")]:
        with pytest.raises(ValueError, match=r"hologram.*Upgrade frit"):
            storage.load(*fields)


PAIR = np.array([0.25, 0.75])
DISTRIBUTIONS = [
    dist.Normal(1.0, 2.0),
    dist.Gamma(np.float32(2), 3),
    dist.Binomial(2**40 + 1, logits=np.float32(-20)),
    dist.NegativeBinomial2(3.0, PAIR),
    dist.Multinomial(5, PAIR).expand((3,)).to_event(),
    dist.MultivariateNormal(PAIR, precision_matrix=np.diag(PAIR)),
    dist.GaussianRandomWalk(2.0, 3),
    dist.TruncatedNormal(low=PAIR),
    dist.TruncatedDistribution(dist.LogNormal()),
    dist.Uniform(0, PAIR).to_event().mask(np.array([True, False, True])),
]


@pytest.mark.parametrize("distribution", DISTRIBUTIONS, ids=repr)
def test_distributions_keep_their_shapes_draws_and_dtypes(distribution):
    copy = pickle.loads(pickle.dumps(distribution))
    np.testing.assert_equal(meaning("", copy), meaning("", distribution))
    narrow = distribution.sample(frit.random.key(0)).astype(np.float32)
    assert copy.log_prob(narrow).dtype == distribution.log_prob(narrow).dtype


def test_a_flat_prior_keeps_its_support():
    flat = dist.ImproperUniform(dist.constraints.ordered_vector, (3,), (2,))
    copy = pickle.loads(pickle.dumps(flat))
    assert copy.log_prob([[1, 2], [2, 1], [0, 5]]).tolist() == [0, -np.inf, 0]


def test_a_key_is_not_saved_as_an_array_that_cannot_be_loaded():
    key, file = frit.random.key(5), io.BytesIO()
    for save in (frit.save, np.save, np.savez):
        with pytest.raises(TypeError, match="key_data"):
            save(io.BytesIO(), key)
    frit.save(file, frit.random.key_data(key))
    file.seek(0)
    assert frit.random.wrap_key_data(frit.load(file)) == key


@pytest.mark.parametrize("protocol", range(2, pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol_works(protocol):
    for array in [*arrays().values(), frit.arange(6).reshape(2, 3).T]:
        assert_same_arrays(pickle.loads(pickle.dumps(array, protocol)), array)


def test_elements_can_travel_out_of_band_and_keep_their_values():
    x, buffers = frit.eval(frit.arange(10_000.0)), []
    header = pickle.dumps(x, 5, buffer_callback=buffers.append)
    assert len(header) < 200
    assert np.shares_memory(np.asarray(buffers[0]), np.asarray(x))
    x += 1
    frit.eval(x)
    assert_same_arrays(pickle.loads(header, buffers=buffers), frit.arange(10_000.0))


@pytest.mark.parametrize("module", [frit, frit.linalg, frit.random, frit.special, frit.Array])
def test_every_function_is_pickled_by_name(module):
    for name in dir(module):
        function = getattr(module, name)
        if callable(function) and not name.startswith("_"):
            assert pickle.loads(pickle.dumps(function)) is function, name


def test_a_bound_method_is_pickled_with_its_array():
    assert pickle.loads(pickle.dumps(frit.arange(4).sum))() == 6


def test_cloudpickle_sends_a_scripts_functions_to_a_process_that_lacks_it(tmp_path):
    script = """
        import pickle, sys, cloudpickle, frit

        offset = frit.asarray(10.0)

        @frit.custom_vjp
        def clipped(x):
            return x

        clipped.defvjp(lambda x: (clipped(x), None), lambda _, g: (frit.clip(g, -1, 1),))

        @frit.jit
        @frit.vmap
        def slope(x):
            return frit.grad(lambda x: clipped(x) ** 2)(x) + offset

        assert pickle.loads(pickle.dumps(slope)) is slope
        with open(sys.argv[1], "wb") as file:
            cloudpickle.dump(slope, file)
    """
    output_of(script, tmp_path / "slope")
    slope = pickle.loads((tmp_path / "slope").read_bytes())
    assert slope(frit.asarray([0.25, 3.0])).tolist() == [10.5, 11]

"""Arrays of PyTorch, CuPy and JAX, on the CPU and on a GPU."""

import dataclasses
import pickle
from collections.abc import Callable

import kmbench
import numpy as np
import pytest
from support import blobs, needs_gpu, run_python


@dataclasses.dataclass
class Kind:
    make: Callable
    read: Callable
    place: Callable
    device: str
    widest: type = np.float64

    def assert_like(self, found, x):
        assert type(found) is type(x) and self.place(found) == self.place(x)


def torch_kind(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("this PyTorch has no GPU")
    return Kind(
        lambda x, dtype: torch.from_numpy(x).to(device, getattr(torch, dtype)),
        lambda x: x.cpu().double().numpy(),
        lambda x: x.device,
        device,
    )


def cupy_kind(device):
    cupy = pytest.importorskip("cupy")

    def make(x, dtype):
        if dtype == "bfloat16":
            pytest.importorskip("cupy", "14")
        return cupy.asarray(x.astype(pytest.importorskip("ml_dtypes").bfloat16 if dtype == "bfloat16" else dtype))

    return Kind(make, lambda x: x.get().astype(float), lambda x: x.device.id, device)


def jax_kind(device):
    jax = pytest.importorskip("jax")
    if device == "cuda" and jax.default_backend() != "gpu":
        pytest.skip("this JAX has no GPU")
    return Kind(
        lambda x, dtype: jax.device_put(x, jax.devices(device)[0]).astype(dtype),
        lambda x: np.asarray(x).astype(float),
        lambda x: x.devices(),
        device,
        np.float32,
    )


@pytest.fixture(
    params=[(torch_kind, "cpu"), (jax_kind, "cpu")]
    + [pytest.param((make, "cuda"), marks=needs_gpu) for make in (torch_kind, cupy_kind, jax_kind)],
    ids=lambda pair: f"{pair[0].__name__}-{pair[1]}",
)
def kind(request, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return request.param[0](request.param[1])


def assert_agrees(kind, x, **options):
    found = kmbench.kmeans(x, 5, **options)
    expected = kmbench.kmeans(kind.read(x), 5, device="cpu", **{name: kind.read(v) for name, v in options.items()})
    kind.assert_like(found.centroids, x)
    kind.assert_like(found.labels, x)
    assert np.array_equal(kind.read(found.centroids), expected.centroids.astype(kind.widest))
    assert np.array_equal(kind.read(found.labels), expected.labels)
    assert found.device.startswith(kind.device)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "uint8", "int8", "int32", "bool"])
@pytest.mark.parametrize("d", [3, 40])
def test_each_type_gives_numpys_answer_in_its_own_kind_of_array(kind, dtype, d):
    assert_agrees(kind, kind.make(np.abs(blobs(900, d)).round(2) * (blobs(900, d, seed=1) > 0), dtype))


def test_views_and_batches(kind):
    x = kind.make(blobs(900, 12), "float32")
    for view in (x[1:], x[::2], x[:, 1:8], x[:, ::2], x.T, x.reshape(3, 300, 12), x.reshape(900, 3, 4).swapaxes(0, 1)):
        assert_agrees(kind, view)


def test_the_start_and_the_weights_may_be_of_the_same_kind(kind):
    x = kind.make(blobs(), "float16")
    assert_agrees(kind, x, init=x[:5], weights=abs(x[:, 0]))


def test_a_bad_value_is_named(kind):
    x = blobs()
    x[17, 2] = np.nan
    with pytest.raises(ValueError, match="row 17, column 2 of the points holds NaN"):
        kmbench.kmeans(kind.make(x, "float16"), 3)
    with pytest.raises(TypeError, match="complex64"):
        kmbench.kmeans(kind.make(x, "complex64"), 3)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_the_estimator(kind, dtype, metric):
    pytest.importorskip("sklearn", "1.6")
    x = kind.make(blobs(700, 5, spread=1000), dtype)
    plain = kind.read(x).astype(np.float32)
    model = pickle.loads(pickle.dumps(kmbench.KMeans(4, random_state=0, metric=metric).fit(x)))
    expected = kmbench.KMeans(4, random_state=0, metric=metric, device="cpu").fit(plain)
    for found, wanted in [
        (model.cluster_centers_, expected.cluster_centers_),
        (model.labels_, expected.labels_),
        (model.predict(x), expected.labels_),
        (model.transform(x), expected.transform(plain)),
    ]:
        assert type(found) is type(x) and str(found.dtype).endswith(wanted.dtype.name)
        np.testing.assert_allclose(kind.read(found), wanted, rtol=2e-7)
    kind.assert_like(model.transform(x), x)
    assert model.score(x) == model.score(plain) == pytest.approx(-expected.inertia_, rel=1e-12)


def test_a_stream(kind):
    pytest.importorskip("sklearn", "1.6")
    x = kind.make(blobs(3000, 9, 20), "float32")
    model, expected = (kmbench.MiniBatchKMeans(12, random_state=0, device=device) for device in ("auto", "cpu"))
    for first in range(0, 3000, 500):
        model.partial_fit(x[first : first + 500])
        expected.partial_fit(kind.read(x[first : first + 500]).astype(np.float32))
        model = pickle.loads(pickle.dumps(model)) if first == 1000 else model
    kind.assert_like(model.cluster_centers_, x)
    assert np.array_equal(kind.read(model.cluster_centers_), expected.cluster_centers_)
    assert np.array_equal(kind.read(model.labels_), expected.labels_)


@pytest.mark.parametrize(("dtype", "d"), [("float32", 3), ("bfloat16", 90)])
def test_neighbours(kind, dtype, d):
    pytest.importorskip("sklearn", "1.6")
    x = kind.make(blobs(700, d), dtype)
    model, expected = kmbench.NearestNeighbors().fit(x), kmbench.NearestNeighbors(device="cpu").fit(kind.read(x))
    for queries in (None, x[3:50:2]):
        distances, indices = model.kneighbors(queries)
        wanted = expected.kneighbors(None if queries is None else kind.read(queries))
        kind.assert_like(distances, x)
        kind.assert_like(indices, x)
        assert np.array_equal(kind.read(distances), wanted[0].astype(kind.widest))
        assert np.array_equal(kind.read(indices), wanted[1])
    assert np.array_equal(model.kneighbors(kind.read(x))[1], expected.kneighbors(kind.read(x))[1])


@pytest.mark.parametrize("d", [3, 128])
def test_an_index_has_its_own_copy(kind, d):
    pytest.importorskip("sklearn", "1.6")
    x, queries = kind.make(blobs(700, d), "float32"), blobs(20, d, seed=1)
    model = kmbench.NearestNeighbors().fit(x)
    expected = model.kneighbors(queries), kind.read(model.kneighbors()[1])
    if hasattr(x, "delete"):  # JAX's arrays cannot change, but their memory can be given up
        x.delete()
    else:
        x *= -7
    np.testing.assert_array_equal(model.kneighbors(queries), expected[0])
    np.testing.assert_array_equal(kind.read(model.kneighbors()[1]), expected[1])


def test_a_tensor_that_needs_a_gradient_and_tensors_that_are_refused():
    torch = pytest.importorskip("torch")
    x = torch.nn.Parameter(torch.from_numpy(blobs()))
    assert kmbench.kmeans(x, 3, init=x[:3]).inertia == kmbench.kmeans(blobs(), 3, init=blobs()[:3]).inertia
    for refused, cause in ((x.to_sparse(), "sparse"), (x.to("meta"), "on meta")):
        with pytest.raises(TypeError, match=cause):
            kmbench.kmeans(refused, 3)


def test_jax_gets_float64_where_it_allows_that_and_cannot_trace():
    jax = pytest.importorskip("jax")
    with pytest.raises(TypeError, match="outside jit"):
        jax.jit(lambda x: kmbench.kmeans(x, 3).labels)(blobs())
    run_python(f"""
        import jax, kmbench
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_enable_x64", True)
        assert kmbench.kmeans(jax.numpy.array([[0], [0], [1]]), 1).centroids.tolist() == [[{1 / 3}]]
    """)


@pytest.mark.parametrize("imports", ["torch, kmbench", "kmbench, torch"])
def test_beside_pytorchs_threads(imports):
    pytest.importorskip("torch")
    run_python(f"""
        import {imports}
        x = torch.rand(50_000, 20)
        assert len({{kmbench.kmeans(x + (x.T @ x).min() * 0, 9, max_iter=3).inertia for _ in range(3)}}) == 1
    """)


@needs_gpu
def test_work_is_ordered_after_pytorchs_stream():
    torch_kind("cuda")
    import torch

    x, values = torch.zeros(600, 5, dtype=torch.float64, device="cuda"), torch.from_numpy(blobs()).cuda()
    kmbench.kmeans(values, 4)  # loading the kernels would wait for every stream
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(1_000_000_000)
        x.copy_(values)
        assert kmbench.kmeans(x, 4).inertia == kmbench.kmeans(blobs(), 4, device="cpu").inertia


def test_an_edit_of_the_centres_in_place_takes_effect(kind):
    pytest.importorskip("sklearn", "1.6")
    x = kind.make(blobs(), "float32")
    model = kmbench.KMeans(4, random_state=0).fit(x)
    before = kind.read(model.predict(x))
    assert np.array_equal(before, kind.read(model.labels_))
    if hasattr(x, "at"):
        model.cluster_centers_ = model.cluster_centers_[::-1]
    else:
        model.cluster_centers_[:] = model.cluster_centers_[[3, 2, 1, 0]]
    assert np.array_equal(kind.read(model.predict(x)), 3 - before)
    assert np.array_equal(model.predict(blobs().astype("float32")), 3 - before)


@needs_gpu
def test_work_is_ordered_after_cupys_stream():
    cupy = pytest.importorskip("cupy")
    wait = cupy.RawKernel(
        'extern "C" __global__ void wait() { for (auto t = clock64(); clock64() < t + 1e9;); }', "wait"
    )
    x, values = cupy.zeros((600, 5)), cupy.asarray(blobs())
    kmbench.kmeans(values, 4)
    with cupy.cuda.Stream(non_blocking=True):
        wait((1,), (1,), ())
        x[...] = values
        assert kmbench.kmeans(x, 4).inertia == kmbench.kmeans(blobs(), 4, device="cpu").inertia


@needs_gpu
def test_scratch_memory_is_pytorchs_and_all_of_it_goes_back():
    torch_kind("cuda")
    import torch

    x = torch.rand(2_000_000, 256, device="cuda")
    with pytest.raises(ValueError, match="the points are on cuda:0, and device is 'cpu'"):
        kmbench.kmeans(x, 4, device="cpu")
    taken = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    expected = kmbench.kmeans(x, 512, max_iter=2).inertia
    assert x.nbytes / 2 < torch.cuda.max_memory_allocated() - taken < x.nbytes  # the packed points, and no copy of x
    assert torch.cuda.memory_allocated() == taken

    cached = torch.empty(torch.cuda.mem_get_info()[0] - (400 << 20), dtype=torch.uint8, device="cuda")
    del cached
    try:
        found = kmbench.kmeans(x, 512, max_iter=2)
        assert (found.strategy, found.inertia) == ("int8", expected)
        del found
        x[-1] = 0
        with pytest.raises(ValueError, match="row 1999999 of the points is all zeros"):
            kmbench.kmeans(x, 512, metric="cosine")
        assert torch.cuda.memory_allocated() == taken
    finally:
        torch.cuda.empty_cache()


def test_a_list_of_equal_tables_takes_a_list_of_weights(kind):
    tables = [kind.make(blobs(seed=seed), "float32") for seed in range(2)]
    weights = [abs(x[:, 0]) for x in tables]
    batch = kmbench.kmeans(tables, 5, weights=weights)
    alone = kmbench.kmeans(tables[1], 5, weights=weights[1])
    assert np.array_equal(kind.read(batch.centroids)[1], kind.read(alone.centroids))

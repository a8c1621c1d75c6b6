"""NumPy arrays of every type and layout, memory maps and DataFrames."""

import kmbench
import numpy as np
import pytest
from support import PEAK_KIB, assert_same, blobs, run_python

WHOLE = np.random.default_rng(0).integers(0, 120, (500, 6))


@pytest.mark.parametrize("dtype", [*"bBhHiIlLqQefdg", ">f4", ">u2", ">f8", object])
def test_every_real_type_gives_the_answer_of_its_values(dtype):
    assert_same(kmbench.kmeans(WHOLE.astype(dtype), 5), kmbench.kmeans(WHOLE.astype(float), 5))


@pytest.mark.parametrize("x", [WHOLE > 60, np.int16(WHOLE * -273 - 1), np.int32(WHOLE * -17_000_001), WHOLE.tolist()])
def test_no_conversion_rounds(x):
    assert_same(kmbench.kmeans(x, 5), kmbench.kmeans(np.array(x, float), 5))


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn"])
def test_the_types_of_ml_dtypes(name):
    x = blobs().astype(getattr(pytest.importorskip("ml_dtypes"), name))
    assert_same(kmbench.kmeans(x, 5, init=x[:5]), kmbench.kmeans(x.astype(float), 5, init=x[:5].astype(float)))


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def field_of_records(x):
    records = np.zeros(len(x), [("row", x.dtype, x.shape[1]), ("flag", "u1")])
    records["row"] = x
    return records["row"]


LAYOUTS = {
    "by columns": np.asfortranarray,
    "every other row": lambda x: x[::2],
    "some columns": lambda x: x[:, 1:4],
    "one column": lambda x: x[:, 2:3],
    "one column of a transpose": lambda x: x.T[:, 2:3],
    "every other column": lambda x: x[:, ::2],
    "rows reversed": lambda x: x[::-1],
    "columns reversed": lambda x: x[:, ::-1],
    "one row repeated": lambda x: np.broadcast_to(x[0], x.shape),
    "overlapping rows": lambda x: np.lib.stride_tricks.sliding_window_view(x.ravel(), 4),
    "a batch reversed": lambda x: x.reshape(4, -1, 6)[::-1],
    "a batch repeated": lambda x: np.broadcast_to(x, (2, *x.shape)),
    "a batch by columns": lambda x: np.asfortranarray(x.reshape(4, -1, 6)),
    "unaligned": unaligned,
    "a field of records": field_of_records,
    "nothing masked": np.ma.array,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_every_layout_gives_the_answer_of_a_plain_copy(layout, dtype):
    x = LAYOUTS[layout](blobs(30_000, 6).astype(dtype))
    plain = np.array(x, order="C")
    found, expected = kmbench.kmeans(x, 3, max_iter=5), kmbench.kmeans(plain, 3, max_iter=5)
    assert np.array_equal(found.centroids, expected.centroids) and np.array_equal(found.labels, expected.labels)
    assert np.array_equal(x, plain)


def test_a_read_only_memory_map(tmp_path):
    np.save(tmp_path / "x.npy", blobs())
    found = kmbench.kmeans(np.load(tmp_path / "x.npy", mmap_mode="r"), 4)
    assert type(found.labels) is np.ndarray
    assert_same(found, kmbench.kmeans(blobs(), 4))


@pytest.mark.parametrize(("dtype", "copies"), [("uint8", 0), ("float16", 0), ("float32", 0), ("int16", 2)])
def test_what_the_engine_can_read_is_not_copied(dtype, copies):
    grown = run_python(f"""
        import kmbench, numpy as np
        x = np.ones((400_000, 256), "{dtype}")
        before = {PEAK_KIB}
        kmbench.kmeans(x, 2, init=x[:2], max_iter=1, device="cpu", n_threads=2)
        print(({PEAK_KIB} - before) * 1024 / x.nbytes)
    """)
    assert round(float(grown)) == copies


def test_any_host_array_with_dlpack():
    class Foreign:
        def __dlpack__(self, **options):
            return blobs().__dlpack__(**options)

        def __dlpack_device__(self):
            return (1, 0)

    assert_same(kmbench.kmeans(Foreign(), 4), kmbench.kmeans(blobs(), 4))
    Foreign.__dlpack_device__ = lambda self: (10, 0)
    with pytest.raises(TypeError, match="Foreign on a device"):
        kmbench.kmeans(Foreign(), 4)


def test_a_dataframe_of_mixed_columns():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"a": WHOLE[:, 0], "b": WHOLE[:, 1] / 4, "c": WHOLE[:, 2] > 60, "d": WHOLE[:, 3]})
    table = table.astype({"d": "Int32"})
    expected = kmbench.kmeans(table.to_numpy(float), 4, weights=WHOLE[:, 0])
    assert_same(kmbench.kmeans(table, 4, weights=table["a"]), expected)
    with pytest.raises(ValueError, match=r"x\[0, 4\] is 'setosa'"):
        kmbench.kmeans(table.assign(species="setosa"), 4)
    table.loc[9, "d"] = pandas.NA
    with pytest.raises(ValueError, match=r"x\[9, 3\] is <NA>"):
        kmbench.kmeans(table, 4)


def test_a_sparse_start_is_refused():
    with pytest.raises(TypeError, match="init is sparse"):
        kmbench.kmeans(np.eye(9), 9, init=pytest.importorskip("scipy.sparse").eye(9, format="csr"))

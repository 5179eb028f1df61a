"""The types and shapes of frames and arrays. gpu_test.py has the tensors that are on a GPU.

The cases for PyTorch and ml_dtypes are skipped where those are not installed.
"""

import time

import numpy as np
import pytest
from lab import tenant

import barlease

IQ = np.dtype([("i", ">i2"), ("q", ">i2")])
PADDED = np.dtype([("kind", "u1"), ("at", "M8[ns]"), ("inner", [("x", "<f4", (2, 3))])], align=True)


@pytest.fixture
def session(start_broker):
    with barlease.connect(start_broker(config=tenant("optics")).socket) as session:
        yield session


@pytest.fixture
def lease(session):
    session.create_buffer("bytes", "64K")
    return session.lease("bytes", access="write")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=["stream", "channel", "ring", "lease"])
def carry(request, session, lease):
    """Writes a frame in one of the four ways, and returns the array that a reader gets."""

    def carry(frame, dtype, shape):
        if request.param == "lease":
            lease.write(0, frame)
            return lease.array(dtype, shape).copy()
        name = f"carrier{len(session.buffers())}"
        if request.param == "stream":
            writer = session.create_stream(name, dtype, shape)
            reader = session.open_stream(name, dtype, shape)
            writer.write(frame)
            return reader.read(0).array
        session.create_buffer(name, "64K")
        data = session.lease(name, 4096, barlease.ring_bytes("4K"), "write")
        if request.param == "channel":
            writer = barlease.ChannelWriter(data, dtype, shape)
            reader = barlease.ChannelReader(data, dtype, shape)
            writer.write(frame)
            return reader.read(0)
        index = session.lease(name, 0, 64, "write")
        barlease.RingProducer(data, index).write(frame)
        return next(barlease.RingConsumer(data, index).frames(dtype, shape, timeout=0))

    return carry


@pytest.mark.parametrize(
    "dtype",
    ["uint16", ">f4", "bool", "complex64", "S5", "<U3", "m8[25us]", IQ, PADDED, barlease.bfloat16],
)
@pytest.mark.parametrize("shape", [(), (3, 700)])
def test_a_reader_needs_only_the_name(session, dtype, shape):
    sent = np.zeros(shape, dtype)
    sent.reshape(-1).view("uint8")[::4] = 1
    writer = session.create_stream(
        "cam", dtype, shape, attributes={"unit": "µV", "by": 'it\'s "me"'}
    )
    reader = session.open_stream("cam")
    before = time.time_ns()
    assert writer.write(sent, meta=b"exposure=0.01") == 1
    frame = reader.read(0)
    assert (reader.dtype, reader.shape, reader.attributes["unit"]) == (np.dtype(dtype), shape, "µV")
    assert (frame.array.dtype, frame.array.shape) == (np.dtype(dtype), shape)
    assert frame.array.tobytes() == sent.tobytes()
    assert (frame.number, frame.meta) == (1, b"exposure=0.01")
    assert before <= frame.time_ns <= time.time_ns()
    assert session.open_stream("cam", dtype, shape).name == "optics/cam"


@pytest.mark.parametrize(
    ("dtype", "shape", "words"),
    [
        ("int16", None, r"int16 \(4, 6\)"),
        (">u2", None, ">u2"),
        (None, (6, 4), r"uint16 \(6, 4\)"),
        (None, (), r"uint16 \(\)"),
    ],
)
def test_a_reader_that_states_other_frames_is_told_both(session, dtype, shape, words):
    writer = session.create_stream("cam", "uint16", (4, 6))
    with pytest.raises(
        barlease.ConflictError, match=r"are uint16 \(4, 6\), and you asked for " + words
    ) as refusal:
        session.open_stream("cam", dtype, shape)
    assert refusal.value.reason == "FRAMES_DIFFER"
    assert [lease.id for lease in session.leases()] == [writer.lease.id]


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (np.zeros(4, "int32"), {}, "is of int32"),
        (np.zeros(5, "int16"), {}, r"shape \(5,\)"),
        (np.zeros((2, 2), "int16"), {}, r"shape \(2, 2\)"),
        (np.zeros(2, "float32").data, {}, "is of float32"),
        (barlease.Frame(np.zeros(4), 1, 0, b""), {}, "is of float64"),
        (None, {}, "no array of int16"),
        (bytes(8), {"meta": 1.5}, "write timeout=1.5"),
        (b"short", {}, "has 5 bytes"),
        ([1, 2, 3, 1.5], {}, "would change"),
        (bytes(8), {"meta": bytes(257)}, "257 bytes"),
        (bytes(8), {"meta": "text"}, "encode"),
        (bytes(8), {"time_ns": 1.5}, "whole nanoseconds"),
        (bytes(8), {"timeout": -1}, "from 0 up"),
    ],
)
def test_a_wrong_frame_is_refused_and_costs_no_other(session, frame, options, words):
    writer = session.create_stream("adc", "int16", 4, slots=1)
    reader = session.open_stream("adc")
    writer.write([1, 2, 3, 4])
    with pytest.raises(barlease.InvalidArgumentError, match=words):
        writer.write(frame, **options)
    assert (list(reader.read(0).array), writer.written) == ([1, 2, 3, 4], 1)


@pytest.mark.parametrize(
    ("dtype", "right", "wrong"),
    [
        (IQ, [(1, -2)], [(1, 70_000)]),
        (IQ, [(1.0, 2)], [(1.7, 2)]),
        (PADDED, [(1, 5, (np.ones((2, 3)),))], [(1, 5, (np.full((2, 3), None),))]),
        ("S4", [b"hell"], [b"hello"]),
        ("U2", ["he"], ["hello"]),
        ("float32", [0.1], [None]),
        ("float16", [np.inf], [1e300]),
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_list_is_written_only_if_its_values_stay(session, dtype, right, wrong):
    writer = session.create_stream("adc", dtype, 1)
    reader = session.open_stream("adc")
    with pytest.raises(barlease.InvalidArgumentError, match="no array of"):
        writer.write(wrong)
    assert writer.write(right) == 1
    assert reader.read(0).array == np.array(right, dtype)


def test_frames_of_a_stream_that_is_longer_than_any_cache_arrive_whole(session):
    writer = session.create_stream("cam", "uint8", (1 << 20) + 3, slots=40, variable_length=True)
    reader = session.open_stream("cam")
    for length in (1 << 20) + 3, 70_001, 5:
        sent = np.random.default_rng(length).integers(0, 256, length + 1, "uint8")[1:]
        writer.write(sent)
        assert np.array_equal(reader.read(0).array, sent)


def test_an_array_that_is_not_in_one_piece_is_written_by_its_values(session):
    writer = session.create_stream("cam", "uint8", (3, 3))
    reader = session.open_stream("cam")
    square = np.arange(9, dtype="uint8").reshape(3, 3)
    for sent in square, square.T, square[::-1]:
        writer.write(sent)
        with reader.borrow(0) as frame:
            assert np.array_equal(frame.array, sent)


def test_frames_may_vary_in_their_first_dimension(session):
    writer = session.create_stream("packets", IQ, (100, 2), variable_length=True)
    reader = session.open_stream("packets")
    for rows in (3, 0, 100):
        writer.write(np.ones((rows, 2), IQ))
    slot = writer.reserve()
    with slot as array:
        array[:7] = np.ones((7, 2), IQ)
        slot.length, slot.time_ns = 7, -5
    with pytest.raises(barlease.InvalidArgumentError, match="no length"), writer.reserve():
        pass
    for wrong in np.ones((101, 2), IQ), np.ones((3, 1), IQ), bytes(9):
        with pytest.raises(barlease.InvalidArgumentError):
            writer.write(wrong)
    assert [reader.read(0).array.shape for _ in range(3)] == [(3, 2), (0, 2), (100, 2)]
    with reader.borrow(0) as frame:
        assert (frame.array.shape, frame.time_ns) == ((7, 2), -5)
    writer.reserve(length=9).publish()
    assert reader.read(0).array.shape == (9, 2)


@pytest.mark.parametrize(("name", "half"), [("complex_int8", "i1"), ("complex_int16", "i2")])
@pytest.mark.parametrize("shape", [(), (3,), (2, 2)])
def test_pairs_are_written_as_integers_with_a_last_size_of_2(carry, name, half, shape):
    sent = np.arange(-3, 2 * np.prod(shape) - 3, dtype=half).reshape(2, *shape).T
    got = carry(sent, name, shape)
    assert (got.dtype, got.shape) == (getattr(barlease, name), shape)
    assert np.array_equal(got["i"], sent[..., 0]) and np.array_equal(got["q"], sent[..., 1])


def test_a_frame_of_pairs_is_exported_as_integers_which_can_be_written_back(session):
    writer = session.create_stream("adc", "complex_int16", 4, variable_length=True)
    reader = session.open_stream("adc")
    writer.write([(1, -2), (3, -4), (5, -6)])
    writer.write(exported := np.from_dlpack(reader.read(0)))
    assert (exported.dtype, exported.tolist()) == ("int16", [[1, -2], [3, -4], [5, -6]])
    with reader.borrow(0) as frame:
        assert np.from_dlpack(frame).tolist() == exported.tolist()
    for shape in (4,), (2,), (), (5, 2), (2, 4), (2, 2, 2):
        with pytest.raises(barlease.InvalidArgumentError, match=r"at most \(4, 2\)"):
            writer.write(np.zeros(shape, "int16"))
    with pytest.raises(barlease.InvalidArgumentError, match=r"of complex_int16.*or give int16"):
        writer.write(np.zeros((4, 2), "uint16"))


@pytest.mark.parametrize(
    "dtype", ["i2,u2", "f2,f2", {"names": ["i", "q"], "formats": ["i2", "i2"], "offsets": [0, 4]}]
)
def test_other_fields_are_not_taken_for_a_pair(session, dtype):
    writer = session.create_stream("adc", dtype, 2)
    with pytest.raises(barlease.InvalidArgumentError, match="is of"):
        writer.write(np.zeros((2, 2), writer.dtype[0]))


@pytest.mark.parametrize("dtype", ["bfloat16", barlease.bfloat16, bool, "M8[ns]", "m8[s],u8"])
def test_each_way_takes_types_that_are_no_plain_numbers(carry, dtype):
    kind = barlease.bfloat16 if dtype == "bfloat16" else np.dtype(dtype)
    sent = np.frombuffer(bytes([1, 0, 0]) * 2 * kind.itemsize, kind)[::2]
    got = carry(sent, dtype, 3)
    assert (got.dtype, got.tobytes()) == (kind, sent.tobytes())


def test_the_bfloat16_of_ml_dtypes_is_the_same_type(carry, lease):
    theirs = pytest.importorskip("ml_dtypes").bfloat16
    sent = np.array([1, 0, -2], theirs)[::2]
    for dtype in theirs, np.dtype(theirs), "bfloat16":
        assert carry(sent, dtype, 2).tobytes() == b"\x80\x3f\x00\xc0"
    # An array of that type converts what is stored in it.
    lease.array(theirs)[0] = 1.5
    assert lease.array("bfloat16")["bfloat16"][0] == 0x3FC0


def test_each_way_takes_pytorchs_types(carry, torch):
    for name in "bool", "uint8", "int8", "int16", "int64", "float16", "float64", "complex64":
        got = carry(torch.tensor([1, 0, 1]).to(dtype := getattr(torch, name)), dtype, 3)
        assert (got.dtype, got.tolist()) == (name, [1, 0, 1])
    got = carry(torch.tensor(-2, dtype=torch.bfloat16), torch.bfloat16, ())
    assert (got.dtype, got["bfloat16"]) == (barlease.bfloat16, 0xC000)
    pairs = torch.tensor([[1, 2], [3, 4]], dtype=torch.int16)
    assert carry(pairs.T, "complex_int16", 2).tolist() == [(1, 3), (2, 4)]


def test_any_tensor_is_written_by_its_values(carry, torch):
    z = torch.tensor([[1 + 2j, 3 + 4j], [5 + 6j, 7 + 8j]])
    learnt = torch.nn.Parameter(z.real.clone())
    for sent in z.T, z[:, 1], z.conj(), z.conj().imag, z[0].expand(3, 2), learnt, learnt * 2:
        assert carry(sent, sent.dtype, sent.shape).tolist() == sent.tolist()


def test_what_pytorch_has_and_numpy_cannot_hold_is_refused(carry, torch):
    for dtype in torch.float8_e5m2, torch.complex32, torch.qint8:
        with pytest.raises(barlease.InvalidArgumentError, match=f"^{dtype} is not supported"):
            carry(bytes(4), dtype, 1)
    for sent, words in [
        (torch.ones(4).to(torch.float8_e5m2), "torch.float8_e5m2 is not supported"),
        (torch.ones(4).to_sparse(), "dense"),
        (torch.ones(4, device="meta"), "dense"),
    ]:
        with pytest.raises(barlease.InvalidArgumentError, match=words):
            carry(sent, "float32", 4)


def test_any_tensor_is_filled_with_the_values_that_are_read(lease, torch):
    sent = torch.tensor([[1 + 2j, 3 + 4j], [5 + 6j, 7 + 8j]])
    for values, out in [
        (sent, torch.zeros_like(sent)),
        (sent, torch.zeros_like(sent).T),
        (sent, torch.zeros_like(sent).conj()),
        (sent.real.bfloat16(), torch.zeros(2, 2, dtype=torch.bfloat16, requires_grad=True)),
    ]:
        lease.write(3, values)
        lease.read_into(3, out)
        assert out.tolist() == values.tolist()

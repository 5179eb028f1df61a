"""Loops of dense layers. They take the fused way on a host with a GPU, and else the CPU way."""

import math
import os
import signal
import threading

import numpy as np
import pytest
from lab import eventually, python
from loops import HAS_GPU, needs_gpu, random, way_of

import barlease

CURVES = {
    None: lambda x: x,
    "relu": lambda x: max(x, 0),
    "leaky_relu": lambda x: x if x > 0 else x / 100,
    "tanh": math.tanh,
    "sigmoid": lambda x: (1 + math.tanh(x / 2)) / 2,
    "gelu": lambda x: x * math.erfc(-x / math.sqrt(2)) / 2,
    "silu": lambda x: x * (1 + math.tanh(x / 2)) / 2,
    "elu": lambda x: x if x > 0 else math.expm1(x),
}


def gain(factor, size=4):
    return barlease.Dense([(factor * np.eye(size), None, None)])


@pytest.mark.parametrize(
    ("sizes", "dtype"),
    [
        ([1, 1], "f4"),
        ([96, 64], "f4"),
        ([7, 33, 5], "f2"),
        ([96, 256, 256, 64], "f4"),
        ([96, 256, 256, 64], "f2"),
        ([190, 766], "f4"),
        ([191, 767], "f4"),
        ([766, 3], "f4"),
        ([300, 765], "f4"),
        ([1001, 515, 1027], "f2"),
        ([4096, 2048], "f2"),
        ([4096, 2048], "f4"),
        *(([n, 3], "f4") for n in (44, 46, 94, 142, 188)),
        ([9] * 9, "f4"),
    ],
)
def test_dense_layers_of_any_size_give_the_right_answers(rig, sizes, dtype):
    layers = [
        ((random.normal(size=(m, n)) / n**0.5).astype(dtype), random.normal(size=m), curve)
        for n, m, curve in zip(sizes, sizes[1:], reversed(CURVES), strict=False)
    ]
    rig.sensor(dtype, sizes[0])
    assert rig.run(barlease.Dense(layers)).way == way_of("fused")
    for _ in range(20):
        values = frame = random.normal(size=sizes[0]).astype(dtype)
        for weight, bias, curve in layers:
            sums = np.einsum("ij,j", weight, values.astype("f8")) + bias
            values = np.array([CURVES[curve](x) for x in sums])
        answer = rig.ask(frame)
        assert answer.dtype == dtype
        np.testing.assert_allclose(answer, values, atol=2e-2 if dtype == "f2" else 1e-4)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "f2", "f4", "f8"])
def test_each_type_is_scaled_rounded_and_saturated(rig, dtype):
    rig.sensor(dtype, 4)
    model = barlease.Dense([(np.diag([1, 1, 1e8, -1e8]), None, None)])
    rig.run(model, input_scale=0.25, output_scale=3, output_dtype=dtype)
    answer = rig.ask(np.array([5, 9, 100, 100], dtype)).tolist()
    if dtype[0] == "f":
        assert answer[:2] == [3.75, 6.75] and answer[2] == -answer[3]
        assert answer[2] == pytest.approx(65504 if dtype == "f2" else 7.5e9)
    else:
        assert answer == [4, 7, np.iinfo(dtype).max, np.iinfo(dtype).min]


def test_limits_hold_and_a_nan_becomes_no_wild_integer(rig):
    rig.sensor("f4", 4)
    rig.run(gain(1), output_dtype="int16", limits=(-10.7, 20.7))
    assert rig.ask([-50, 50, 3, 1e30]).tolist() == [-10, 20, 3, 20]
    assert rig.ask([math.nan, 1, 1, 1]).tolist() == [0] * 4


def test_samples_that_could_overflow_float16_need_a_scale(rig):
    rig.sensor("u2", 2)
    model = barlease.Dense([(np.eye(2, dtype="f2"), None, None)])
    with pytest.raises(barlease.InvalidArgumentError, match="smaller input_scale"):
        rig.run(model)
    rig.run(model, input_scale=0.5)
    assert rig.ask([65535, 1000]).tolist() == [32768, 500]


def test_pairs_of_i_and_q_are_two_inputs_each(rig):
    rig.sensor("complex_int16", 2)
    rig.run(gain(2))
    assert rig.ask(np.array([[1, -2], [3, -4]], "i2")).tolist() == [2, -4, 6, -8]


@pytest.mark.parametrize("size", [4, 1000])
def test_an_answer_has_its_frames_time_whether_or_not_that_has_metadata(rig, size):
    sensor = rig.sensor("f4", size)
    rig.run(gain(1, size), policy="latest")
    for time_ns, meta in (5, b""), (-(2**62), b"note"), (2**62, b""):
        sensor.write(np.ones(size, "f4"), meta, time_ns)
        assert rig.reader.read(10).time_ns == time_ns


@pytest.mark.parametrize("size", [64, 300, 1000])
def test_a_free_running_sensor_gets_whole_answers_and_each_frame_is_counted(rig, size):
    sensor = rig.sensor("f4", size, slots=2)
    before = {meter.name: meter for meter in rig.session.meters()}.get("dac")
    loop = rig.run(gain(1, size), policy="lossy", deadline=1e-9)
    frames = np.arange(1, 2001, dtype="f4").repeat(size).reshape(-1, size)
    writing = threading.Thread(target=lambda: ([*map(sensor.write, frames)], sensor.close()))
    writing.start()
    answers = [frame.array for frame in rig.reader]
    writing.join()
    loop.wait(10)
    firsts = [answer[0] for answer in answers]
    assert all((answer == answer[0]).all() for answer in answers)
    assert firsts == sorted(set(firsts)) and firsts[-1] == 2000
    assert loop.answered + loop.missed == 2000
    assert loop.answered == len(answers) + rig.reader.missed
    (meter,) = (meter for meter in rig.session.meters() if meter.name == "dac")
    names = "frames_read", "frames_written", "missed_deadlines", "frames_dropped"
    counts = [getattr(meter, name) - getattr(before, name, 0) for name in names]
    assert counts == [loop.answered] * 3 + [loop.missed]


@pytest.mark.parametrize("size", [4, 1000])
def test_a_lossless_reader_holds_the_loop_back_and_loses_no_answer(rig, size):
    sensor = rig.sensor("f4", size)
    loop = rig.run(gain(1, size))
    slots = rig.reader.slots
    for number in range(1, slots + 4):
        sensor.write(np.full(size, number, "f4"))
        eventually(lambda n=number: loop.answered >= min(n, slots))
    got = [rig.reader.read(10).array[0] for _ in range(slots + 1)]
    assert got[:slots] == list(range(1, slots + 1)) and got[-1] > slots


def test_frames_for_which_the_output_had_no_room_are_counted_at_the_inputs_end(rig):
    sensor = rig.sensor("f4", 4)
    loop = rig.run(gain(1))
    for number in range(1, 101):
        sensor.write([1] * 4)
        eventually(lambda n=number: loop.answered >= min(n, rig.reader.slots))
    sensor.close()
    loop.wait(10)
    assert (loop.answered, loop.missed) == (rig.reader.slots, 100 - rig.reader.slots)


def test_an_update_falls_between_two_frames(rig):
    rig.sensor("f4", 300)
    models = [barlease.Dense([(k * np.eye(300), None, None)] * 3) for k in (1, 2)]
    loop, frame = rig.run(models[0]), np.ones(300, "f4")
    updating = threading.Thread(target=lambda: [loop.update(models[i % 2]) for i in range(20)])
    updating.start()
    while updating.is_alive():
        assert set(rig.ask(frame)) in ({1}, {8})
    assert set(rig.ask(frame)) == {8} and loop.missed == 0


def test_a_refused_update_leaves_the_old_model_running(rig):
    rig.sensor("f4", 4)
    loop = rig.run(gain(2))
    for model, words in (
        (gain(1, 5), "takes 5 values"),
        (barlease.Dense([(np.ones((3, 4)), None, None)]), r"float32 \(3,\)"),
        (barlease.Dense([(np.eye(4), None, "tanh")]), "other sizes, types or activations"),
        (np.eye(4), "barlease.Dense"),
    ):
        with pytest.raises(barlease.InvalidArgumentError, match=words):
            loop.update(model)
    assert rig.ask([1, 2, 3, 4]).tolist() == [2, 4, 6, 8]
    loop.close()
    with pytest.raises(barlease.ConflictError, match="has ended"):
        loop.update(gain(1))


def test_a_loop_waits_for_a_writer_and_ends_with_that_one(rig):
    rig.sensor("f4", 4).close()
    loop = rig.run(gain(2))
    with pytest.raises(TimeoutError):
        loop.wait(0.2)
    with rig.sensor("f4", 4) as sensor:
        sensor.write([1, 2, 3, 4])
    assert [frame.array.tolist() for frame in rig.reader] == [[2, 4, 6, 8]]
    loop.wait(10)
    assert not loop.running and len(rig.session.leases()) == 1


def test_a_second_loop_goes_on_with_the_outputs_numbers(rig):
    sensor = rig.sensor("f4", 4)
    with rig.run(gain(2)):
        rig.ask([1] * 4)
    with rig.session.run_loop(gain(3), "adc", "dac"):
        # The newest frame of a live writer is answered at once.
        frames = [rig.reader.read(10)]
        sensor.write([2] * 4)
        frames.append(rig.reader.read(10))
    assert [(frame.number, frame.array[0]) for frame in frames] == [(2, 3), (3, 6)]


@pytest.mark.parametrize("lost", ["writer", "adc", "dac"])
def test_a_loop_that_loses_a_side_ends_and_says_why(rig, lost, caplog):
    sensor = rig.sensor("f4", 4)
    loop = rig.run(gain(1))
    rig.ask([1] * 4)
    if lost == "writer":
        sensor.abandon()
    else:
        own = sensor.lease.id, rig.reader.lease.id
        (lease,) = (x for x in rig.session.leases(lost) if x.id not in own)
        rig.session.revoke(lease.id, 30)
    with pytest.raises(barlease.WriterLostError if lost == "writer" else barlease.LeaseLostError):
        loop.wait(10)
    with pytest.raises(barlease.WriterLostError):
        rig.reader.read(10)
    assert 'the loop that wrote "default/dac" has ended' in caplog.text
    eventually(lambda: len(rig.session.leases()) == 1 + (lost != "writer"))


def test_a_loop_ends_with_its_session(rig):
    rig.sensor("f4", 4)
    with barlease.connect(rig.broker.socket) as other:
        loop = other.run_loop(gain(1), "adc", "dac")
    with pytest.raises(barlease.LeaseLostError):
        loop.wait(10)
    eventually(lambda: len(rig.session.leases()) == 1)


def start_elsewhere(rig, then):
    code = f"""
import barlease, numpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
loop = barlease.connect().run_loop(barlease.Dense([(numpy.eye(4), None, None)]), "adc", "dac")
try:
    print(loop.way)
    {then}
except BaseException as error:
    print(repr(error), loop.running)
"""
    rig.sensor("f4", 4)
    child = rig.exits.enter_context(python(code, rig.broker))
    rig.exits.callback(child.kill)
    assert child.stdout.readline() == way_of("fused") + "\n"
    rig.reader = rig.session.open_stream("dac")
    assert rig.ask([1, 2, 3, 4]).tolist() == [1, 2, 3, 4]
    return child


def test_ctrl_c_ends_a_loop(rig):
    child = start_elsewhere(rig, "loop.wait()")
    child.send_signal(signal.SIGINT)
    assert child.stdout.readline() == "KeyboardInterrupt() False\n" and child.wait(20) == 0
    with pytest.raises(barlease.WriterLostError):
        rig.reader.read(10)


def test_a_program_that_ends_takes_its_loop_along(rig):
    child = start_elsewhere(rig, "input()")
    child.communicate("\n", 20)
    assert child.returncode == 0
    eventually(lambda: len(rig.session.leases()) == 2)


@needs_gpu
def test_a_loop_whose_process_stands_still_goes_on_briefly_and_then_ends(rig):
    child = start_elsewhere(rig, "loop.wait()")
    rig.reader = rig.session.open_stream("dac", spin=1)
    child.send_signal(signal.SIGSTOP)
    os.waitpid(child.pid, os.WUNTRACED)
    answered = 0
    with pytest.raises(TimeoutError):
        while answered < 10_000_000:
            rig.writer.write([1, 2, 3, 4])
            answered += bool(rig.reader.read(0.5))
    child.send_signal(signal.SIGCONT)
    assert answered and "stood still" in child.stdout.readline()


@needs_gpu
def test_a_hidden_gpu_is_an_error_that_names_the_variable(rig, monkeypatch):
    rig.sensor("f4", 4)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    code = """
import barlease
try:
    barlease.connect().run_loop(barlease.Dense([([[1, 2, 3, 4]], None, None)]), "adc", "dac")
except barlease.UnsupportedError as error:
    print(error)
"""
    assert "CUDA_VISIBLE_DEVICES" in python(code, rig.broker).communicate(timeout=60)[0]


@needs_gpu
@pytest.mark.parametrize(("input", "output"), [("host", "host"), ("host", "cuda:0")])
def test_the_fused_way_takes_streams_on_either_device(rig, input, output):
    rig.sensor("f4", 4, device=input)
    rig.run(gain(2), device=output, way="fused")
    assert rig.ask([1, 2, 3, 4]).tolist() == [2, 4, 6, 8]


@pytest.mark.skipif(HAS_GPU, reason="it needs a process with no CUDA")
def test_a_stream_on_a_gpu_never_gets_the_cpu_way(start_broker):
    with (
        barlease.connect(start_broker(mock_gpu=True).socket) as session,
        session.create_stream("adc", "f4", 4, device="cuda:0"),
    ):
        with pytest.raises(barlease.UnsupportedError):
            session.run_loop(gain(1), "adc", "dac")
        with pytest.raises(barlease.InvalidArgumentError, match="both streams on host"):
            session.run_loop(gain(1), "adc", "dac", way="cpu")


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (barlease.Dense([(np.ones((4, 3)), None, None)]), {}, "4 columns, as by .T"),
        (np.eye(4), {}, "is a ndarray; give a torch.nn.Module"),
        (gain(1), {"state": np.zeros(4)}, "no state"),
        (gain(1), {"way": "fast"}, "fused"),
        (gain(1), {"limits": (1, -1)}, r"give \(lowest, highest\)"),
        (gain(1), {"limits": (0.2, 0.8), "output_dtype": "int8"}, "no int8 is within"),
        (gain(1), {"input_scale": math.nan}, "one finite number"),
        (gain(1), {"output_dtype": "int64"}, "output_dtype is int64"),
        (gain(1), {"output": "adc"}, "is the input"),
        (gain(1), {"input": "acd"}, "acd"),
        (gain(1), {"deadline": 0}, "deadline"),
        (gain(1), {"device": "cpu"}, "no device named 'cpu'.*'host'"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(rig, model, options, words):
    rig.sensor("f4", 4)
    with pytest.raises(barlease.Error, match=words):
        rig.session.run_loop(model, **{"input": "adc", "output": "dac"} | options)
    assert [stream.name for stream in rig.session.streams()] == ["default/adc"]
    assert len(rig.session.leases()) == 1


@pytest.mark.parametrize(
    ("layers", "words"),
    [
        (np.eye(3), "for one matrix"),
        ([], "for one matrix"),
        ([(np.ones(3), None, None)], r"shape \(3,\)"),
        ([(np.eye(3), None, None), (np.eye(2), None, None)], r"give \(outputs, 3\)"),
        ([(np.eye(3), np.ones(2), None)], "the bias of layer 0"),
        ([(np.eye(3), None, "ReLU")], "leaky_relu"),
        ([(np.eye(3) * 1j, None, None)], "real numbers"),
        ([(np.eye(3) * 1e300, None, None)], "finite"),
    ],
)
def test_dense_names_what_is_wrong_with_its_layers(layers, words):
    with pytest.raises(barlease.InvalidArgumentError, match=words):
        barlease.Dense(layers)

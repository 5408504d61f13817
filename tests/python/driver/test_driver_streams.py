import json
import types

import numpy as np
import pycuda.driver as drv
import pytest

import cupola

SOURCE = "__global__ void add(int *x, int amount) { x[threadIdx.x] += amount; }"


@pytest.fixture(scope="module")
def add():
    return cupola.Module(SOURCE).add


def counters():
    return cupola.asarray(np.zeros(4, np.int32))


def test_events_time_and_order_work(add):
    first, second, x = drv.Stream(1), drv.Stream(1), counters()
    cupola.synchronize()
    start = drv.Event().record(first)
    add(x, 1, block=4, stream=first)
    middle = drv.Event(drv.event_flags.DISABLE_TIMING).record(stream=first)
    second.wait_for_event(middle)
    add(x, 2, block=4, stream=second)
    end = drv.Event().record(second)
    assert end.synchronize() is end
    assert end.query() and middle.query() and second.is_done()
    assert end.time_since(start) == start.time_till(end) > 0
    assert x.get().tolist() == [3] * 4
    for untimed in (middle, drv.Event()):
        with pytest.raises(drv.LogicError):
            end.time_since(untimed)


def test_stream_blocks_nest_and_survive_errors(add):
    outer, inner, x = cupola.Stream(), cupola.Stream(non_blocking=True, priority=-1), counters()
    with outer:
        add(x, 1, block=4)
        with pytest.raises(KeyError), inner:
            inner.wait_for(outer)
            add(x, 2, block=4)
            assert cupola.current_stream() is inner
            raise KeyError
        assert cupola.current_stream() is outer
        outer.wait_for(cupola.Event(timing=False, blocking=True).record(inner))
        assert x.get().tolist() == [3] * 4
    assert cupola.current_stream().handle == 0


def test_streams_of_other_libraries_are_wrapped():
    stream = cupola.Stream()
    handle = stream.handle
    like_torch, like_cupy = (
        types.SimpleNamespace(cuda_stream=handle),
        types.SimpleNamespace(ptr=handle),
    )
    for foreign in (handle, stream, like_torch, like_cupy):
        assert cupola.Stream.wrap(foreign).handle == handle != 0
    with pytest.raises(TypeError, match="Stream.wrap"):
        cupola.Event().record(like_torch)


def test_a_subclass_that_skips_init_is_an_error():
    class Careless(drv.Stream):
        def __init__(self):
            pass

    with pytest.raises(drv.LogicError, match="__init__"):
        drv.Event().record(Careless())
    with pytest.raises(ValueError, match="flags"):
        drv.Stream(2)


def test_a_graph_runs_only_when_replayed(add):
    x = counters()
    with cupola.capture() as graph:
        add(x, 1, block=4)
        doubled = x * 2
    assert not x.get().any()
    launches = cupola.launch_count()
    graph.replay()
    stream = cupola.Stream()
    graph.replay(stream)
    stream.synchronize()
    assert (graph.kernel_count, cupola.launch_count()) == (2, launches)
    assert (x.get().tolist(), doubled.get().tolist()) == ([2] * 4, [4] * 4)


def test_a_failed_capture_leaves_everything_usable(add):
    x = counters()
    with pytest.raises(cupola.LogicError, match="captur"), cupola.capture() as graph:
        add(x, 1, block=4)
        x.get()
    with pytest.raises(cupola.LogicError, match="no work"):
        graph.replay()
    add(x, 5, block=4)
    assert x.get().tolist() == [5] * 4


def test_a_profile_lists_kernels_and_ranges(add, tmp_path):
    x = counters()
    with cupola.profile() as profile, cupola.profile_range("first step"):
        add(x, 1, block=4)
    profile.write_trace(tmp_path / "trace.json")
    assert "add" in profile.table()
    assert "first step" in (tmp_path / "trace.json").read_text()


@pytest.mark.parametrize("name", ["é" * 128, "a" + "€" * 100, "🙂" * 100])
def test_a_long_range_is_cut_between_characters(name, tmp_path):
    with cupola.profile() as profile, cupola.profile_range(name):
        pass
    profile.write_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_bytes())["traceEvents"]
    (shown,) = (event["name"] for event in events if event.get("cat") == "range")
    assert shown == name.encode()[:255].decode(errors="ignore")
    assert shown + " " in profile.table()


def test_calls_for_outside_profilers():
    drv.start_profiler()
    drv.stop_profiler()
    with pytest.raises(drv.LogicError, match="--profile"):
        drv.initialize_profiler("config", "output", drv.profiler_output_mode.CSV)

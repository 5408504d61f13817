"""What takes a process of its own: import, exit, fork, signals and sharing between processes."""

import pytest


@pytest.mark.no_memcheck("the sanitizer loads the driver")
def test_importing_touches_no_driver(run_python):
    run_python(
        """
        import os, pycuda.driver as drv, pycuda.tools, cupola
        assert drv.Context.get_current() is None
        maps = open("/proc/self/maps").read()
        assert "libcuda." not in maps and "libnvrtc" not in maps
        if os.fork() == 0:
            drv.mem_alloc(50)
            os._exit(0)
        assert os.wait()[1] == 0
        """
    )


def test_a_short_program_loads_little_and_the_rest_follows(run_python):
    run_python(
        """
        import sys, numpy as np, pycuda.autoinit, pycuda.gpuarray as ga, pycuda.driver as drv
        a = ga.to_gpu(np.ones(4))
        assert ga.sum(a * a + a).get() == 8
        assert not {"cupola._public", "pycuda._driver", "pycuda.tools"} & set(sys.modules)
        drv.get_driver_version = patched = lambda: 1
        assert a.cumsum().get()[-1] == 4 and ga.vec.float2.itemsize == 8
        assert pycuda.autoinit.context is drv.Context.get_current()
        assert drv.get_driver_version is patched and not hasattr(drv, "absent")
        drv.set_debugging()
        assert drv.CUDA_DEBUGGING
        import cupola
        assert "Module" in dir(cupola) and cupola.__array_api_version__
        from pycuda.driver import *
        from cupola import *
        assert mem_alloc is drv.mem_alloc and asarray is cupola.asarray
        """
    )


def test_exit_is_quiet_and_keeps_the_status(run_python):
    done = run_python(
        """
        import sys, numpy as np, pycuda.driver as drv, pycuda.tools
        drv.init()
        context = drv.Device(0).make_context()
        context.push()
        block = pycuda.tools.DeviceMemoryPool().allocate(100)
        pinned = pycuda.tools.PageLockedMemoryPool().allocate(9, np.int8)
        locked = drv.register_host_memory(drv.aligned_empty(4096, np.int8))
        managed, event = drv.managed_empty(3, float), drv.Event().record(drv.Stream())
        cycle = [block, pinned, locked]
        cycle.append(cycle)
        sys.exit(7)
        """,
        status=7,
    )
    assert done.stderr == ""


def test_a_forked_child_is_advised_to_spawn(run_python):
    done = run_python(
        """
        import os, sys, warnings, pycuda.autoinit, pycuda.driver as drv
        warnings.simplefilter("ignore", DeprecationWarning)
        memory, stream = drv.mem_alloc(8), drv.Stream()
        if os.fork() == 0:
            for call in (lambda: drv.mem_alloc(8), lambda: drv.memset_d8(memory, 0, 8),
                         stream.synchronize, drv.Event, lambda: drv.Device(0)):
                try:
                    call()
                except drv.Error as error:
                    print(error)
            del memory, stream
            sys.exit(0)
        assert os.wait()[1] == 0
        drv.memset_d8(memory, 0, 8)
        """
    )
    assert ["spawn" in line for line in done.stdout.splitlines()] == [True] * 5


@pytest.mark.parametrize("setting", ["99", "first"])
def test_a_bad_device_variable_is_named(run_python, setting):
    done = run_python("import pycuda.autoinit", env={"CUDA_DEVICE": setting}, status=1)
    assert setting in done.stderr.splitlines()[-1]


@pytest.mark.cpu
def test_ctrl_c_ends_an_endless_kernel_while_threads_go_on(run_python):
    run_python(
        """
        import os, signal, threading, time, cupola
        signal.signal(signal.SIGINT, signal.default_int_handler)
        spin = cupola.Module(
            "__global__ void spin(volatile int *flags) { flags[0] = 1; while (!flags[1]); }").spin
        flags = cupola.managed_empty(2, "int32")
        flags[:] = 0

        def press():
            while not flags[0]:
                time.sleep(0.01)
            time.sleep(0.2)
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=press).start()
        try:
            spin(flags, threads=1, block=1)
            cupola.synchronize()
        except KeyboardInterrupt:
            flags[:] = 0, 1
        spin(flags, threads=1, block=1)
        cupola.synchronize()
        assert flags[0] == 1
        """,
        timeout=60,
    )


@pytest.mark.cpu
def test_several_devices(run_python):
    run_python(
        """
        import threading, numpy as np, pycuda.autoinit, pycuda.driver as drv, cupola
        first, second = drv.Device(0), drv.Device(1)
        assert pycuda.autoinit.device == second != first and first.can_access_peer(second)
        seen = []
        worker = threading.Thread(target=lambda: seen.append(cupola.ones(1).device.index))
        worker.start()
        worker.join()
        assert seen == [1]
        remote = cupola.asarray(np.int32([5]))
        with cupola.Device(0):
            local = cupola.zeros(1, np.int32)
            fetch = cupola.Module("__global__ void fetch(int *a, int *b) { *a = *b; }").fetch
            drv.Context.enable_peer_access(pycuda.autoinit.context)
            fetch(local, remote, block=1)
            cupola.Device(1).synchronize()
            assert (local.get()[0], local.device.index, remote.device.index) == (5, 0, 1)
            drv.Context.disable_peer_access(pycuda.autoinit.context)
        cupola.set_device(0)
        assert drv.Context.get_device() == first
        """,
        env={"CUPOLA_CPU_DEVICES": 2, "CUDA_DEVICE": 1},
    )


def test_memory_and_events_are_shared_with_another_process(run_python):
    run_python(
        """
        import subprocess, sys, numpy as np, pycuda.driver as drv
        if len(sys.argv) > 1:
            event = drv.Event.from_ipc_handle(bytes.fromhex(sys.argv[1]))
            memory = drv.IPCMemoryHandle(bytearray.fromhex(sys.argv[2]))
            event.synchronize()
            drv.memcpy_htod(memory, drv.from_device(memory, 3, np.int32) * 2)
            drv.Context.synchronize()
            memory.close()
        else:
            memory = drv.to_device(np.arange(4, dtype=np.int32))
            flags = drv.event_flags.INTERPROCESS | drv.event_flags.DISABLE_TIMING
            event = drv.Event(flags).record()
            handles = event.ipc_handle(), drv.mem_get_ipc_handle(memory + 4)
            assert len(drv.mem_get_ipc_handle(memory)) == 64
            subprocess.run([sys.executable, __file__, *(h.hex() for h in handles)], check=True)
            assert drv.from_device(memory, 4, np.int32).tolist() == [0, 2, 4, 6]
        """
    )

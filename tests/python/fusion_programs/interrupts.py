"""Presses Ctrl-C at random moments."""

import ctypes
import random
import signal
import time

_timers = ctypes.CDLL("librt.so.1")
_Times = ctypes.c_long * 4  # struct itimerspec: the period, then the time left


class Interrupter:
    """Only SIGINT with Python's own handler reaches into the library's waits, and only a timer of
    the system can send it while a call holds the GIL. For the main thread."""

    def __init__(self, seed):
        self.random, self.timer = random.Random(seed), ctypes.c_void_p()

    def __enter__(self):
        event = (ctypes.c_int * 16)(0, 0, signal.SIGINT)  # struct sigevent, for SIGEV_SIGNAL
        assert _timers.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(self.timer)) == 0
        self.handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        return self

    def __exit__(self, *exception):
        _timers.timer_delete(self.timer)
        signal.signal(signal.SIGINT, self.handler)

    def _set(self, nanoseconds):
        """Returns whether the timer was still running."""
        before = _Times()
        assert _timers.timer_settime(self.timer, 0, _Times(0, 0, 0, nanoseconds), before) == 0
        return any(before)

    def completes(self, function, *arguments, longest=0.03):
        """Calls a function, with an interrupt due in between 1 µs and `longest` seconds.

        False means that it came, which may have been just before or after the call.
        """
        delay = int(1000 * (longest * 1e6) ** self.random.random())
        try:
            try:
                self._set(delay)
                function(*arguments)
            except Exception:
                self._set(0)
                raise
            if not self._set(0):
                # It is on its way, unless Python has dropped it in a finaliser.
                for _ in range(200):
                    time.sleep(0.001)
        except KeyboardInterrupt:
            return False
        return True

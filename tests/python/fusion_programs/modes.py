"""The ways in which work can reach the device, none of which may change a bit."""

import contextlib
import dataclasses

from cupola import fusion


@dataclasses.dataclass(frozen=True)
class Mode:
    name: str
    fuse: bool = True
    batch: bool = True
    kernels: str = "auto"
    at_first_sight: bool = False

    @contextlib.contextmanager
    def active(self):
        was_enabled, usual = fusion.is_enabled(), fusion.threshold()
        was_batching, kernels = fusion.is_batching(), fusion.kernels()
        fusion.set_enabled(self.fuse)
        fusion.set_threshold(0 if self.at_first_sight else usual)
        fusion.set_batching(self.batch)
        fusion.set_kernels(self.kernels)
        try:
            yield
        finally:
            fusion.set_batching(was_batching)
            fusion.set_kernels(kernels)
            fusion.set_threshold(usual)
            fusion.set_enabled(was_enabled)


OFF = Mode("off", fuse=False, kernels="general")
AUTO = Mode("auto")
GENERAL = Mode("general", kernels="general")
UNBATCHED = Mode("unbatched", batch=False, kernels="general")
GENERATED = Mode("generated", kernels="generated", at_first_sight=True)
LISTS_AND_GENERATED = Mode("lists+generated", kernels="generated")
OFF_GENERATED = Mode("off+generated", fuse=False, batch=False, kernels="generated")

# These never wait for the compiler, unless no general kernel can do the work.
CHEAP = (GENERAL, UNBATCHED, AUTO)
BY_NAME = {mode.name: mode for mode in (OFF, *CHEAP, GENERATED, LISTS_AND_GENERATED, OFF_GENERATED)}

"""A shear layer rolls up into vortices: a pseudo-spectral solver for a periodic flow in 2-D.

The solver is plain NumPy code that takes its module as an argument. The first steps are checked
against NumPy, and the vorticity at the end is saved as turbulence.png.
"""

import argparse
import sys
import time

import numpy as np
from picture import save_png

import cupola


class Flow:
    """The spectrum of the vorticity, on a square of side 2 pi."""

    def __init__(self, xp, side: int) -> None:
        self.xp, self.dt = xp, 2 / side
        self.kx = xp.fft.rfftfreq(side, 1 / side)
        self.ky = xp.fft.fftfreq(side, 1 / side)[:, None]
        k2 = self.kx**2 + self.ky**2
        self.stream_factor = 1 / xp.maximum(k2, 1)
        # Products of higher frequencies would alias into the lower ones.
        self.is_resolved = k2 < (side / 3) ** 2
        self.half_decay = xp.exp(-k2 * (20 / side**2) * self.dt / 2)

        x = xp.arange(side) * (2 * np.pi / side)
        y = x[:, None] + 0.04 * xp.sin(2 * x) + 0.02 * xp.cos(3 * x)
        self.spectrum = xp.fft.rfft2(6 * xp.sin(y) * xp.exp(-((6 * xp.cos(y)) ** 2)))

    def advection(self, spectrum):
        """The change of the vorticity in one time step, were there no viscosity."""
        fft, stream = self.xp.fft, spectrum * self.stream_factor
        u, v = fft.irfft2(1j * self.ky * stream), fft.irfft2(-1j * self.kx * stream)
        slope = u * fft.irfft2(1j * self.kx * spectrum) + v * fft.irfft2(1j * self.ky * spectrum)
        return -self.dt * self.is_resolved * fft.rfft2(slope)

    def step(self) -> None:
        """Runge and Kutta's fourth-order rule, with the viscous decay taken exactly."""
        w, decay = self.spectrum, self.half_decay
        a = self.advection(w)
        b = self.advection(decay * (w + a / 2))
        c = self.advection(decay * w + b / 2)
        d = self.advection(decay * (decay * w + c))
        self.spectrum = decay * (decay * (w + a / 6) + (b + c) / 3) + d / 6

    def vorticity(self):
        return self.xp.fft.irfft2(self.spectrum)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=48 if cupola.current_device().is_cpu else 512)
    parser.add_argument("--time", type=float, default=10, help="how long the flow runs")
    options = parser.parse_args()
    if options.side < 4 or options.side % 2:
        parser.error("the side must be even, and at least 4")

    flow, expected = Flow(cupola, options.side), Flow(np, options.side)
    for _ in range(2):
        flow.step()
        expected.step()
    np.testing.assert_allclose(flow.vorticity().get(), expected.vorticity(), atol=1e-10)
    print(f"the first steps on {cupola.current_device().name} agree with NumPy")

    steps, start = max(round(options.time / flow.dt), 1), time.perf_counter()
    for done in range(1, steps + 1):
        flow.step()
        if done % max(steps // 10, 1) == 0:
            enstrophy = float((flow.vorticity() ** 2).mean() / 2)
            seconds = time.perf_counter() - start
            print(f"step {done} of {steps}: enstrophy {enstrophy:.4f}, {seconds:.1f} s")
            sys.stdout.flush()
    vorticity = flow.vorticity()
    save_png("turbulence.png", (0.5 + vorticity / (2 * abs(vorticity).max())).get())
    print("turbulence.png shows the vorticity")


if __name__ == "__main__":
    main()

"""Two-dimensional turbulence by a spectral method, and a gradient through all of its steps."""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import frit
from frit.fft import fftfreq, irfft2, rfft2, rfftfreq

SIDE, STEPS, DT, VISCOSITY = 128, 200, 0.01, 1e-3
KY, KX = fftfreq(SIDE, 1 / SIDE)[:, None], rfftfreq(SIDE, 1 / SIDE)
SQUARES = KX**2 + KY**2
STREAM = 1 / frit.maximum(SQUARES, 1)
# Dropping the top third of the waves keeps products from folding back.
KEPT = SQUARES < (SIDE / 3) ** 2


def advection(w: frit.Array) -> frit.Array:
    u, v = irfft2(1j * KY * STREAM * w), irfft2(-1j * KX * STREAM * w)
    return -rfft2(u * irfft2(1j * KX * w) + v * irfft2(1j * KY * w)) * KEPT


def evolve(vorticity: frit.Array) -> frit.Array:
    w, half_decay = rfft2(vorticity), frit.exp(-VISCOSITY * SQUARES * DT / 2)
    for _ in range(STEPS):
        middle = half_decay * (w + DT / 2 * advection(w))
        w = half_decay * (half_decay * w + DT * advection(middle))
    return irfft2(w)


def enstrophy(start: frit.Array) -> tuple[frit.Array, frit.Array]:
    end = evolve(start)
    return frit.mean(end**2), end


def main(picture: Path = Path("out/spectral_flow.png")) -> int:
    noise = frit.random.normal(frit.random.key(0), (SIDE, SIDE))
    start = irfft2(rfft2(noise) * SQUARES * frit.exp(-SQUARES / 20))
    start *= 4 / start.std()
    (value, end), slope = frit.jit(frit.value_and_grad(enstrophy, has_aux=True))(start)
    print(f"the mean square of the vorticity falls from {frit.mean(start**2):.2f} to {value:.2f}")

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    fields = {
        "vorticity at the start": start,
        "at the end": end,
        "the gradient of its mean square": slope,
    }
    for axes, (title, field) in zip(figure.subplots(1, 3), fields.items(), strict=True):
        axes.imshow(field, cmap="RdBu_r")
        axes.set(title=title, xticks=[], yticks=[])
    picture.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(picture)

    difference = (frit.jit(enstrophy)(start * (1 + 1e-6))[0] - value) / 1e-6
    return 0 if abs(difference / frit.sum(slope * start) - 1) < 1e-4 else 1


if __name__ == "__main__":
    sys.exit(main())

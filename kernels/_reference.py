"""Plain, slow statements of what each op computes. The tests hold the CPU and Triton paths against them."""

import math

import numpy as np
import torch
from torch import Tensor


def median_filter(x: Tensor, width: int, lengths: Tensor | None = None) -> Tensor:
    if lengths is not None:
        out = x.clone()
        for item, length in enumerate(lengths.tolist()):
            if length > 0:
                out[item, ..., :length] = median_filter(x[item, ..., :length], width)
        return out
    columns = np.pad(np.arange(x.shape[-1]), width // 2, mode="reflect")
    return x[..., columns].double().unfold(-1, width, 1).median(-1).values.to(x.dtype)


def dtw(
    cost: Tensor, n_rows: Tensor | None = None, n_steps: Tensor | None = None, skippable: Tensor | None = None
) -> Tensor:
    spans = torch.full((*cost.shape[:2], 2), -1, dtype=torch.int32)
    for item, matrix in enumerate(cost.float().numpy()):
        rows = matrix.shape[0] if n_rows is None else int(n_rows[item])
        steps = matrix.shape[1] if n_steps is None else int(n_steps[item])
        path = _cheapest_path(matrix[:rows, :steps], None if skippable is None else skippable[item].tolist())
        end = 0
        for row in range(rows if path else 0):
            visited = [step for path_row, step in path if path_row == row]
            start, end = (min(visited), max(visited) + 1) if visited else (end, end)
            spans[item, row] = torch.tensor([start, end])
    return spans


def _cheapest_path(cost: np.ndarray, skippable: list[bool] | None) -> list[tuple[int, int]]:
    """The cells of the path, last first; none if there is no path."""
    rows, steps = cost.shape
    origin = (-1, -1)
    totals = {origin: np.float32(0)}
    came_from = {}

    def rows_before(row: int) -> list[int]:
        return [*rows_before(row - 1), row - 1] if skippable and row > 0 and skippable[row - 1] else [row - 1]

    def cheapest(cells: list[tuple[int, int]]) -> tuple[int, int] | None:
        """The first of the cheapest: the order of `cells` breaks ties."""
        return min((cell for cell in cells if cell in totals), key=lambda cell: float(totals[cell]), default=None)

    for row, step in np.ndindex(rows, steps):
        sources = [(row, step - 1), *((before, step - 1) for before in rows_before(row))]
        source = cheapest([*sources, (row - 1, step)] if skippable is None else sources)
        if source is not None and np.isfinite(cost[row, step]):
            totals[row, step] = totals[source] + cost[row, step]
            came_from[row, step] = source
    path = []
    cell = cheapest([(row, steps - 1) for row in rows_before(rows)])
    while cell is not None and cell != origin:
        path.append(cell)
        cell = came_from[cell]
    return path


def rotation_matrices(cos: Tensor, sin: Tensor) -> Tensor:
    return torch.stack([cos, -sin, sin, cos], -1).unflatten(-1, (2, 2))


def rotate(x: Tensor, matrices: Tensor, interleaved: bool = False) -> Tensor:
    """`matrices` [..., pairs, 2, 2] broadcasts against the leading axes of `x`."""
    pairs = matrices.shape[-3]
    turned, rest = x[..., : 2 * pairs], x[..., 2 * pairs :]
    vectors = turned.unflatten(-1, (pairs, 2)) if interleaved else turned.unflatten(-1, (2, pairs)).mT
    vectors = (matrices * vectors[..., None, :]).sum(-1)
    return torch.cat([(vectors if interleaved else vectors.mT).flatten(-2), rest], -1)


def position_angles(offsets: Tensor, frequencies: Tensor, axes: Tensor) -> Tensor:
    return offsets[..., axes] * frequencies * math.pi


def mix_attention(
    queries: Tensor,
    keys: Tensor,
    weight: Tensor,
    n_frames: Tensor | None = None,
    n_positions: Tensor | None = None,
    floor: float = 1e-4,
) -> Tensor:
    out = queries.new_zeros(len(queries), queries.shape[2], keys.shape[2], weight.shape[1], dtype=torch.float64)
    for item, (q, k) in enumerate(zip(queries.double(), keys.double(), strict=True)):
        rows = q.shape[1] if n_positions is None else int(n_positions[item])
        frames = k.shape[1] if n_frames is None else int(n_frames[item])
        attention = (q[:, :rows] @ k[:, :frames].mT / math.sqrt(q.shape[2])).softmax(-1)
        features = (attention + floor).log() - math.log(floor)
        out[item, :rows, :frames] = torch.einsum("hpf,hc->pfc", features, weight.double())
    return out


def merge_low_rank(
    weight: Tensor, b: Tensor, a: Tensor, scale: float, chance: Tensor, row_scales: Tensor | None = None
) -> Tensor:
    """A sum goes to its upper neighbour where `chance`, drawn from [0, 1), is under its share of the way there."""
    update = scale * b.double() @ a.double()
    exact = weight.double() + (update if row_scales is None else update / row_scales.double()[:, None])
    codes = torch.arange(256**weight.itemsize).to(torch.int8 if weight.itemsize == 1 else torch.int16)
    values = codes.view(weight.dtype).double()
    values = values[values.isfinite()].unique().to(weight.device)
    exact = exact.clamp(values[0], values[-1]).contiguous()
    upper = torch.searchsorted(values, exact).clamp(min=1)
    low, high = values[upper - 1], values[upper]
    return torch.where(chance < (exact - low) / (high - low), high, low).to(weight.dtype)


def fp8_linear(x: Tensor, weight: Tensor, row_scales: Tensor, bias: Tensor | None, narrow: bool) -> Tensor:
    """With `narrow`, the rows of `x` are rounded as they are for float8 tensor cores."""
    if narrow:
        gain = torch.tensor(448.0) / x.float().abs().amax(-1, keepdim=True).clamp(min=1e-30)
        x = (x.float() * gain).to(torch.float8_e4m3fn).double() / gain
    return x.double() @ (weight.double() * row_scales[:, None]).T + (0 if bias is None else bias.double())


def viterbi(
    scores: Tensor,
    letters: Tensor,
    leap_costs: Tensor,
    cuts: Tensor,
    centres: Tensor,
    band: int,
    bonuses: Tensor,
    kinds: Tensor,
) -> Tensor:
    """Every state keeps its best total with the whole path to it, and every leap is tried."""
    Best = dict[int, tuple[float, list[int]]]
    symbols, costs, path = letters.tolist(), leap_costs.tolist(), []

    def leaping(inside: Best, outside: Best, place: int) -> list[tuple[float, list[int]]]:
        leaving = [(total - costs[at], so_far) for at, (total, so_far) in inside.items() if at <= place]
        return [best for at, best in outside.items() if at <= place] + leaving

    def ready(inside: Best, outside: Best, place: int) -> list[tuple[float, list[int]]]:
        landing = [(total - costs[place], so_far) for total, so_far in leaping(inside, outside, place)]
        return ([inside[place]] if place in inside else []) + landing

    for (start, first), (stop, end) in zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True):
        inside: Best = {first: (0.0, [])}
        outside: Best = {}
        width = min(band, end - first + 1)
        places = range(first, first + width)
        for frame, bonus, centre in zip(*(x[start:stop].tolist() for x in (scores, bonuses, centres)), strict=True):
            low = max(first, min(centre - band // 2, end + 1 - width))
            before, places, now = places, range(low, low + width), {}
            for place in places:
                letter, score = (place - 1, frame[symbols[place - 1]]) if place > first else (-1, frame[0])
                ways = [(inside[place][0] + max(score, frame[0]), inside[place][1])] if place in inside else []
                if place - 1 in before:
                    gain = score + bonus[kinds[place - 1]]
                    ways += [(total + gain, so_far) for total, so_far in ready(inside, outside, place - 1)]
                if ways:
                    now[place] = max((total, [*so_far, letter]) for total, so_far in ways)
            flown = {place: max(leaping(inside, outside, place)) for place in places}
            inside, outside = now, {place: (total, [*so_far, -1]) for place, (total, so_far) in flown.items()}
        path += max(ready(inside, outside, end))[1]
    return torch.tensor(path, dtype=torch.int32)


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> Tensor:
    scores = queries.double() @ keys.double().mT / math.sqrt(queries.shape[3])
    return (scores if bias is None else scores + bias[:, None, None]).softmax(-1) @ values.double()


def log_mel(samples: Tensor, spans: Tensor, n_steps: int, hop: int, filters: Tensor) -> Tensor:
    reach = len(filters) - 1
    places = (hop * torch.arange(n_steps)[:, None] + torch.arange(-reach, reach)).abs()
    frames = [samples[start + places.clamp(max=length - 1)] * (places < length) for start, length in spans.T.tolist()]
    spectra = torch.fft.rfft(torch.stack(frames).double() * torch.hann_window(2 * reach, dtype=torch.float64))
    return ((spectra.abs().square() @ filters.double()).clamp(min=1e-10).log10() + 4) / 4

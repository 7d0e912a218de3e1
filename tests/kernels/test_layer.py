import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import torch

from aligner.kernels.dtw import dtw
from aligner.kernels.median import median_filter
from aligner.kernels.rope import rotate

STANDALONE = """
import sys
sys.modules.update(dict.fromkeys(["triton", "whisper", "soundfile", "soxr", "av", "torchaudio"]))
import torch, aligner
before = set(sys.modules)
from aligner.kernels import dtw, linear, median, merge, mix, rope
x = torch.randn(1, 1, 3, 8)
dtw.dtw(median.median_filter(rope.rotate(x, torch.randn(3, 4))[0], 3))
mix.mix_attention(x, x, torch.randn(1, 2))
weight = merge.merge_low_rank(torch.ones(2, 8).to(torch.float8_e4m3fn), torch.ones(2, 3), x[0, 0], seed=0)
linear.fp8_linear(x, weight, torch.ones(2))
print([name for name in set(sys.modules) - before if name.startswith("aligner.") and "kernels" not in name])
"""


def test_works_without_triton_whisper_audio_libraries_or_the_rest_of_aligner():
    done = subprocess.run([sys.executable, "-c", STANDALONE], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "[]"), done.stderr


def test_threads_do_not_disturb_each_other():
    def chain(x):
        return dtw(median_filter(rotate(x, x[0, 0, :, :50])[0], 5))

    inputs = torch.randn(8, 1, 2, 100, 400)
    with ThreadPoolExecutor(4) as pool:
        assert torch.equal(torch.stack(list(pool.map(chain, inputs))), torch.stack([chain(x) for x in inputs]))

from fractions import Fraction

import av
import numpy as np
import pytest


@pytest.fixture(scope="session")
def encode():
    made = {}

    def encode_once(path, codec, sound, **how):
        key = (path.suffix, codec, sound.tobytes(), repr(how))
        if key not in made:
            made[key] = encode(path, codec, sound, **how).read_bytes()
        path.write_bytes(made[key])
        return path

    def encode(path, codec, sound, *, rate=16_000, options=None, skip=range(0), tuning=None):
        """Mono, with a picture where the format needs one. The packets at the indices `skip` are left out."""
        with av.open(str(path), "w", options=options) as container:
            if path.suffix == ".mxf":
                pictures = container.add_stream("mpeg2video", 25, width=16, height=16)
            stream = container.add_stream(codec, rate, tuning, layout="mono", bit_rate=32_000)
            packets = []
            for at in range(0, len(sound), rate // 25):
                if path.suffix == ".mxf":
                    packets += pictures.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8)))
                frame = av.AudioFrame.from_ndarray(sound[None, at : at + rate // 25], "flt", "mono")
                frame.rate, frame.time_base, frame.pts = rate, Fraction(1, rate), at
                packets += stream.encode(frame)
            packets += [packet for each in container.streams for packet in each.encode()]
            container.mux([packet for i, packet in enumerate(packets) if i not in skip])
        return path

    return encode_once

"""Whisper's products in 16-bit integers, for a processor with only AVX2.

It multiplies twice as many of those at a time as of float32, and no more of 8-bit ones. PyTorch has no such product.
"""

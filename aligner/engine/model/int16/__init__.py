"""Whisper's products in 16-bit integers, for a processor with only AVX2.

It multiplies those nearly as fast as 8-bit ones, which would move the words of hard recordings. PyTorch has no such
product. numba's cache notices a change only in a function's own file: after changing one of these, touch them all.
"""

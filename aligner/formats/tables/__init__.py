"""Formats with a row for each word or turn: TSV, CSV, CTM, STM, RTTM and label files."""

"""Plumbing with nothing particular to speech: files, archives, threads, progress, tables, time stamps and XML."""

"""`align serve`: one warm model behind HTTP. It needs the extra `serve`."""

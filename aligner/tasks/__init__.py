"""Uses of the pipeline's stages other than aligning a whole recording."""

"""Read folders and manifests of recordings as items."""

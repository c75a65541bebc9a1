"""An index's folder: the manifest, the record files and the lock. See docs/storage.md."""

"""Libraries that Salt bundles."""

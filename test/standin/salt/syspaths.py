CACHE_DIR = "/var/cache/salt"

import salt.syspaths

DEFAULT_MINION_OPTS = {"oven": "wood", "queue_dir": salt.syspaths.CACHE_DIR + "/queues", "pki_dir": "/etc/salt/pki/minion"}
DEFAULT_MASTER_OPTS = {}

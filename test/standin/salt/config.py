import salt.syspaths

DEFAULT_MINION_OPTS = {"oven": "wood", "queue_dir": salt.syspaths.CACHE_DIR + "/queues", "pki_dir": "/etc/salt/pki/minion"}
DEFAULT_MASTER_OPTS = {}
DEFAULT_CLOUD_OPTS = {"keysize": 4096}


def is_profile_configured(opts, provider, profile_name, vm_=None):
    return "size" in opts["profiles"][profile_name]

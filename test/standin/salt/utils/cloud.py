"""What a driver calls, and Natron has to keep it from reaching."""


def bootstrap(vm_, opts=None):
    raise AssertionError("Salt's deployer ran")


def fire_event(key, msg, tag, sock_dir, args=None, transport=None):
    raise AssertionError("Salt fired " + tag)

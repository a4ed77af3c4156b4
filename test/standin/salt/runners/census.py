import salt.client


def count(target):
    """Counts the minions that answer."""
    with salt.client.get_local_client(__opts__["conf_file"]) as client:
        return "%d answered" % len(client.cmd(target, "test.ping"))

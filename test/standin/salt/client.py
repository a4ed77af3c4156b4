def get_local_client(path):
    raise ConnectionError("there is no Salt master")

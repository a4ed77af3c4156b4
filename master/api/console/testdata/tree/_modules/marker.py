def leave(path):
    open(path, "w").close()

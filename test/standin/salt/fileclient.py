class Client:
    def __init__(self, opts):
        self.opts = opts

    def get_cachedir(self, cachedir=None):
        return cachedir or self.opts["cachedir"]

    def cache_file(self, path, saltenv="base"):
        return self.get_file(path, "", True, saltenv)

class ReqChannel:
    @staticmethod
    def factory(opts):
        return "connected"

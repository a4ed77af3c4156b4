class Depends:
    unmet = set()

    def __init__(self, met):
        self.met = met

    def __call__(self, function):
        if not self.met:
            self.unmet.add(function)
        return function

    @classmethod
    def enforce_dependencies(cls, functions, kind, module):
        for name in [name for name, function in functions.items() if function in cls.unmet]:
            del functions[name]


depends = Depends

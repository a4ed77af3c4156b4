"""Starts the host from the sources that Natron writes to descriptor 3, as one line of JSON."""

import sys

sys.path[:] = [folder for folder in sys.path if folder]  # nothing is imported from the working directory


def boot() -> None:
    import json
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    if sys.hexversion < 0x03080000:
        sys.exit("Natron needs Python 3.8 or later, and this is " + sys.version.split()[0])
    requests = open(3, "rb", closefd=False)
    sources = json.loads(requests.readline().decode())
    if "salt" in sys.argv[1:]:
        sources = {("natron_" + file if file.startswith("salt/") else file): text for file, text in sources.items()}
        try:
            __import__("salt.exceptions")
        except Exception as error:
            sys.exit(f"{type(error).__name__}: {error}")

    class Embedded:
        """Imports the host, and its package salt: as natron_salt for salt_modules, or else in the place of any other."""

        def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
            stem = name.replace(".", "/")
            for file in (stem + ".py", stem + "/__init__.py"):
                if file in sources:
                    return ModuleSpec(name, self, origin=file, is_package=file != stem + ".py")  # type: ignore[arg-type]
            return None

        def create_module(self, spec: ModuleSpec) -> None:
            return None

        def exec_module(self, module: ModuleType) -> None:
            file = module.__spec__ and module.__spec__.origin
            exec(compile(sources[file], f"<natron>/{file}", "exec"), module.__dict__)

    sys.meta_path.insert(0, Embedded())
    from natron_host.server import main

    main(requests)


boot()

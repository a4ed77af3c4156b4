import os

import salt


def _module_dirs(opts, ext_type, tag=None, int_type=None, ext_type_dirs=None, base_path=None):
    own = salt.__path__[0]
    return [os.path.join(os.path.dirname(own), "extension", ext_type), os.path.join(base_path or own, int_type or ext_type)]

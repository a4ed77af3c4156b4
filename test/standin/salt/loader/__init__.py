import os

import salt


def _module_dirs(opts, ext_type, ext_type_dirs=None):
    own = salt.__path__[0]
    return [os.path.join(os.path.dirname(own), "extension", ext_type), os.path.join(own, ext_type)]

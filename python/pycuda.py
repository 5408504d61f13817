"""PyCUDA's interface, provided by Cupola.

This is a module and not a folder so that it shares no file with an installed PyCUDA, whose
package folder wins over it. Its submodules live in cupola/_pycuda.
"""

import os

import cupola

VERSION = (2026, 1)
VERSION_STATUS = ""
VERSION_TEXT = "2026.1"

__path__ = [os.path.join(os.path.dirname(cupola.__file__), "_pycuda")]
__package__ = __name__
if __spec__ is not None:
    __spec__.submodule_search_locations = __path__

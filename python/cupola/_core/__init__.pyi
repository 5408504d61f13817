# ruff: noqa: F403
from cupola._core.code import *
from cupola._core.constants import *
from cupola._core.contexts import *
from cupola._core.curand import *
from cupola._core.interop import *
from cupola._core.memory import *
from cupola._core.sparse import *
from cupola._core.textures import *

version: str

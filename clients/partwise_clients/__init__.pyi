from .client import Client as Client
from .errors import AccessDenied as AccessDenied
from .errors import Conflict as Conflict
from .errors import Frozen as Frozen
from .errors import NoDaemon as NoDaemon
from .errors import NoSuchModel as NoSuchModel
from .errors import StorageError as StorageError
from .pipeline import AlreadyLearned as AlreadyLearned

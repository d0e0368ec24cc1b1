"""Finding input files and unwrapping every container into one stream of records.

This module is cheap to import. The reader itself is `tracegrade.archives.unwrap.unwrap`.
"""

from tracegrade.archives.listing import list_files
from tracegrade.archives.model import FileAccount, InputFile

__all__ = ["FileAccount", "InputFile", "list_files"]

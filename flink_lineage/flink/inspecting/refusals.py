"""Why Flink refused a statement, read from the Java exception."""

import re

from py4j.protocol import Py4JJavaError
from pyflink.util.exceptions import JavaException

JAVA_ERRORS = (Py4JJavaError, JavaException)

_MESSAGE = re.compile(
    r"(?:\A|^: |^Caused by: )(?:[\w$]+\.)+([\w$]+): (.*?)(?=^\tat |^\t\.\.\. |\Z)", re.M | re.S
)
_NOT_INSTALLED = re.compile(
    r"Could not find any (format )?factor(y|ies)|do not contain an option key 'connector'"
    r"|java\.lang\.(ClassNotFoundException|NoClassDefFoundError)"
)


def is_not_installed(error: Exception) -> bool:
    return bool(_NOT_INSTALLED.search(str(error)))


def messages(error: Exception) -> list[str]:
    """Those of the exception and of its causes, in that order."""
    return [
        f"The class {message.strip()} is not installed"
        if kind == "ClassNotFoundException"
        else message
        for kind, message in _MESSAGE.findall(str(error))
    ]

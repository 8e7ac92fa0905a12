"""Where a board lies on PostgreSQL. Showing that needs no driver."""

import re
from dataclasses import dataclass, field
from hashlib import sha256

from taskyard.model.errors import InvalidInput

# As libpq reads a URL, except that a stray @ is refused: libpq would take part of the password for a host's name,
# and quote it in its errors.
_URL = re.compile(
    r"postgres(?:ql)?://(?:(?P<user>[^:@/?]*)(?::[^@/]*)?@)?"
    r"(?P<place>(?:\[[\w:.%]+\]|:\d+(?=[,/?]|$)|[^:@/?\[])*(?:/[^@?]*)?)(?:\?(?P<query>[^@]*))?"
)
_LONGEST_URL = 4096
_LONGEST_NAME = 63  # PostgreSQL silently cuts longer ones.

BAD_URL = (
    "The database must be a URL such as postgresql://USER:PASSWORD@HOST:5432/NAME, with only libpq's parameters. "
    "Percent-encode special characters: @ is %40, / is %2F and % is %25."
)


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    schema: str

    def __post_init__(self) -> None:
        if not re.fullmatch(rf"taskyard_[a-z0-9_-]{{1,{_LONGEST_NAME - len('taskyard_')}}}", self.schema):
            raise InvalidInput("A board's schema must be named taskyard_ and then letters, digits, - or _.")
        self._parts()

    @classmethod
    def of_board(cls, url: str, slug: str) -> "Address":
        schema = f"taskyard_{slug}"
        if len(schema) > _LONGEST_NAME:
            schema = f"{schema[: _LONGEST_NAME - 9]}_{sha256(slug.encode()).hexdigest()[:8]}"
        return cls(url, schema)

    @property
    def public_url(self) -> str:
        """The URL with only the parts that say where the database is."""
        parts = self._parts()
        query = "&".join(re.findall(r"(?:^|&)((?:host|hostaddr|port|dbname|user|service)=[^&]*)", parts["query"] or ""))
        user = f"{parts['user']}@" if parts["user"] else ""
        return f"postgresql://{user}{parts['place']}{query and '?'}{query}"

    def _parts(self) -> re.Match[str]:
        if len(self.url) > _LONGEST_URL or not self.url.isprintable() or not (parts := _URL.fullmatch(self.url)):
            raise InvalidInput(BAD_URL)
        return parts

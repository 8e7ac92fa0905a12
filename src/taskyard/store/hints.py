"""A few tasks' ids and titles for completion, at a cost that does not grow with the board."""

from taskyard.store.database import Row, Tx

_SELECT = "SELECT id, substr(title, 1, 200) FROM tasks"


def likely(tx: Tx, most: int) -> list[Row]:
    """Some that are running or wait for a person, then the newest."""
    sql = f"{_SELECT} WHERE status = ? ORDER BY assignee, priority DESC, seq LIMIT ?"
    rows = [row for status in ("blocked", "review", "running") for row in tx.rows(sql, (status, most // 5))]
    rows += tx.rows(f"{_SELECT} ORDER BY seq DESC LIMIT ?", (most,))
    return list(dict.fromkeys(rows))[:most]


def starting(tx: Tx, prefix: str, most: int) -> list[Row]:
    """From both ends of the range: a shell types whatever all candidates share, so they must share no more."""
    sql = _SELECT + " WHERE id >= ? AND id < ? ORDER BY id {} LIMIT ?"
    ends = (tx.rows(sql.format(order), (prefix, prefix + "g", most // 2)) for order in ("ASC", "DESC"))
    return sorted({row for end in ends for row in end})

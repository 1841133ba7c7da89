"""Meetings and their events in SQLite."""

import asyncio
import functools
import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from pydantic import BaseModel, Field

from ..events import StoredEvent
from ..settings import MeetingOptions
from .errors import StorageError

P = ParamSpec("P")
T = TypeVar("T")

VERSION = 1
PAGE = 200
_SCHEMA = f"""
BEGIN;
CREATE TABLE meetings (
    id TEXT PRIMARY KEY,
    created REAL NOT NULL,
    title TEXT NOT NULL DEFAULT '',
    names TEXT NOT NULL DEFAULT '{{}}',
    options TEXT,  -- null for a meeting that was only seen on Kafka
    finished INTEGER NOT NULL DEFAULT 0,
    duration_s REAL NOT NULL DEFAULT 0,
    next_seq INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX meetings_by_age ON meetings (created);
CREATE TABLE snapshots (meeting TEXT PRIMARY KEY REFERENCES meetings ON DELETE CASCADE, body BLOB NOT NULL);
CREATE TABLE events (
    position INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused, so a webhook's place survives deletions
    meeting TEXT NOT NULL REFERENCES meetings ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (meeting, seq)
);
CREATE TABLE deleted (digest BLOB PRIMARY KEY);  -- keeps an id from being reused, without keeping the id
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Info(BaseModel, frozen=True):
    """What is known of a meeting besides its events."""

    id: str
    title: str
    created: float = Field(description="Unix time.")
    finished: bool
    duration_s: float
    next_seq: int
    names: dict[str, str] = Field(description="The name to show for each speaker that was given one.")
    options: MeetingOptions | None


def _transaction(
    method: Callable[Concatenate["Store", P], T],
) -> Callable[Concatenate["Store", P], Coroutine[Any, Any, T]]:
    """Run a method on the store's thread, and commit all of it or none."""

    @functools.wraps(method)
    async def run(store: "Store", /, *args: P.args, **kwargs: P.kwargs) -> T:
        def commit() -> T:
            changes = store.db.total_changes
            try:
                with store.db:
                    result = method(store, *args, **kwargs)
            except sqlite3.OperationalError as error:
                store.failure = f"the server cannot store meetings: {error}"
                raise StorageError(store.failure) from error
            if store.db.total_changes > changes:
                store.failure = None
            return result

        return await asyncio.get_running_loop().run_in_executor(store.thread, commit)

    return run


class Store:
    """One database file, used from one thread in the order of the calls."""

    def __init__(self, path: Path) -> None:
        self.failure: str | None = None  # why the last write failed
        try:
            path.touch(0o600)
            self.db = sqlite3.connect(path, check_same_thread=False)
            (version,) = self.db.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                self.db.close()
                raise StorageError(
                    f"{path} is from a newer Tenor (format {version}; this one reads {VERSION})"
                )
            self.db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;" + ("" if version else _SCHEMA)
            )
        except sqlite3.Error as error:
            raise StorageError(f"cannot use {path}: {error}") from error
        self.db.row_factory = sqlite3.Row
        self.thread = ThreadPoolExecutor(1, thread_name_prefix="store")

    def close(self) -> None:
        self.thread.shutdown()
        self.db.close()

    @_transaction
    def create(self, meeting: str, options: MeetingOptions, title: str) -> None:
        self.db.execute(
            "INSERT INTO meetings (id, created, title, options) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE"
            " SET options = excluded.options, title = coalesce(nullif(excluded.title, ''), title)",
            (meeting, time.time(), title, options.model_dump_json()),
        )

    @_transaction
    def append(
        self, meeting: str, events: Sequence[StoredEvent], snapshot: bytes | None
    ) -> list[StoredEvent]:
        """Commit the events that come next, together with the state they lead to. Give back those events."""
        if self._is_deleted(meeting):
            return []
        if not (info := self._info(meeting)):
            if events and events[0].seq:
                return []
            self.db.execute("INSERT INTO meetings (id, created) VALUES (?, ?)", (meeting, time.time()))
        next_seq, fresh = info.next_seq if info else 0, list[StoredEvent]()
        for event in events:
            if event.seq == next_seq + len(fresh):
                fresh.append(event)
        rows = [(meeting, event.seq, event.model_dump_json()) for event in fresh]
        self.db.executemany("INSERT INTO events (meeting, seq, body) VALUES (?, ?, ?)", rows)
        finished = any(event.type == "summary" for event in fresh)
        ends = [event.duration_s if event.type == "summary" else getattr(event, "end", 0) for event in fresh]
        self.db.execute(
            "UPDATE meetings SET next_seq = ?, finished = finished OR ?, duration_s = max(duration_s, ?)"
            " WHERE id = ?",
            (next_seq + len(fresh), finished, max(ends, default=0), meeting),
        )
        if finished:  # the snapshot holds voice prints, which nothing needs any more
            self.db.execute("DELETE FROM snapshots WHERE meeting = ?", (meeting,))
        elif snapshot:
            self.db.execute("REPLACE INTO snapshots VALUES (?, ?)", (meeting, snapshot))
        return fresh

    @_transaction
    def describe(self, meeting: str, title: str | None, names: dict[str, str]) -> Info | None:
        """Set the title, and merge in display names. An empty name removes one."""
        patch = json.dumps({speaker: name or None for speaker, name in names.items()})
        self.db.execute(
            "UPDATE meetings SET title = coalesce(?, title), names = json_patch(names, ?) WHERE id = ?",
            (title, patch, meeting),
        )
        return self._info(meeting)

    @_transaction
    def delete(self, meeting: str) -> None:
        self.db.execute("DELETE FROM meetings WHERE id = ?", (meeting,))
        self.db.execute("DELETE FROM settings WHERE name = 'on-air' AND value = ?", (meeting,))
        self.db.execute("REPLACE INTO deleted VALUES (?)", (_digest(meeting),))
        self.db.commit()
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the write-ahead log holds old copies of pages

    @_transaction
    def is_deleted(self, meeting: str) -> bool:
        return self._is_deleted(meeting)

    @_transaction
    def info(self, meeting: str) -> Info | None:
        return self._info(meeting)

    @_transaction
    def newest(self, limit: int, before: float) -> list[Info]:
        query = "SELECT * FROM meetings WHERE created < ? ORDER BY created DESC LIMIT ?"
        return [_read_info(row) for row in self.db.execute(query, (before, limit))]

    @_transaction
    def unfinished(self) -> list[str]:
        """The meetings that were opened here and have not ended."""
        query = "SELECT id FROM meetings WHERE NOT finished AND options IS NOT NULL"
        return [row["id"] for row in self.db.execute(query)]

    @_transaction
    def snapshot(self, meeting: str) -> bytes | None:
        row = self.db.execute("SELECT body FROM snapshots WHERE meeting = ?", (meeting,)).fetchone()
        return row and row["body"]

    @_transaction
    def events(self, meeting: str, after: int) -> list[str]:
        """A page of one meeting's events, as JSON."""
        query = "SELECT body FROM events WHERE meeting = ? AND seq > ? ORDER BY seq LIMIT ?"
        return [row["body"] for row in self.db.execute(query, (meeting, after, PAGE))]

    @_transaction
    def event_after(self, position: int) -> tuple[int, str] | None:
        """The next event of any meeting, with its position."""
        query = "SELECT position, body FROM events WHERE position > ? ORDER BY position LIMIT 1"
        row = self.db.execute(query, (position,)).fetchone()
        return row and (row["position"], row["body"])

    @_transaction
    def last_position(self) -> int:
        return self.db.execute("SELECT coalesce(max(position), 0) FROM events").fetchone()[0]

    @_transaction
    def setting(self, name: str) -> str | None:
        row = self.db.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return row and row["value"]

    @_transaction
    def set_setting(self, name: str, value: str) -> None:
        self.db.execute("REPLACE INTO settings VALUES (?, ?)", (name, value))

    def _info(self, meeting: str) -> Info | None:
        row = self.db.execute("SELECT * FROM meetings WHERE id = ?", (meeting,)).fetchone()
        return row and _read_info(row)

    def _is_deleted(self, meeting: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM deleted WHERE digest = ?", (_digest(meeting),)).fetchone())


def _read_info(row: sqlite3.Row) -> Info:
    decoded = {name: json.loads(row[name] or "null") for name in ("names", "options")}
    return Info.model_validate(dict(row) | decoded)


def _digest(meeting: str) -> bytes:
    return hashlib.sha256(meeting.encode()).digest()

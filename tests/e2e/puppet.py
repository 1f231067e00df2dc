"""A worker that does as each payload says, for test_worker.py."""

import os
import struct
import subprocess
import sys
import time
from pathlib import Path

PREFIX = struct.Struct(">cIII")


def read(size):
    data = b""
    while len(data) < size:
        data += os.read(3, size - len(data)) or sys.exit()
    return data


def receive():
    kind, job, header_size, body_size = PREFIX.unpack(read(PREFIX.size))
    return kind, job, read(header_size), read(body_size)


def frame(kind, job, body=b"", headers=b""):
    return PREFIX.pack(kind, job, len(headers), len(body)) + headers + body


def write(data):
    while data:
        data = data[os.write(3, data) :]


def await_file(name):
    while not Path(name).exists():
        time.sleep(0.005)


def obey(job, headers, order, batch):
    """An order is Python. The result is the worker's process id, unless it sets another."""
    scope = {**globals(), **locals(), "result": os.getpid(), "subprocess": subprocess}
    exec(order, scope)
    if scope["result"] is not None:
        write(frame(b"R", job, str(scope["result"]).encode()))


exec(os.environ.get("AT_START", ""))
write(frame(b"H", 1))
batch = []
while True:
    kind, *rest = receive()
    if kind != b"C":
        batch.append(rest)
    if kind == b"J":
        for each in batch:
            obey(*each, batch)
        batch = []

"""A whole worker: it answers each job with its payload. docs/workers.md has the protocol."""

import struct

PREFIX = struct.Struct(">cIII")  # Kind, id, size of the headers, size of the body.

with open(3, "rb") as inbox, open(3, "wb", closefd=False) as outbox:
    outbox.write(PREFIX.pack(b"H", 1, 0, 0))  # Hello, in version 1. Load what you need before it.
    outbox.flush()
    while prefix := inbox.read(PREFIX.size):
        kind, job, header_size, body_size = PREFIX.unpack(prefix)
        headers, payload = inbox.read(header_size), inbox.read(body_size)
        if kind in b"jJ":
            result = payload
            outbox.write(PREFIX.pack(b"R", job, 0, len(result)))
            outbox.write(result)
        if kind == b"J":  # The last job of a batch.
            outbox.flush()

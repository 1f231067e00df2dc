"""Factors whole numbers up to 10^14. It sieves its primes once, which takes far longer than a job.

It shows what echo.py leaves out: headers both ways, progress, failures, and the log.
"""

import itertools
import struct
import sys
from collections.abc import Callable

LIMIT = 10**7
PREFIX = struct.Struct(">cIII")


def sieve() -> list[int]:
    is_prime = bytearray([0, 0]) + bytearray([1]) * (LIMIT - 1)
    for n in range(2, int(LIMIT**0.5) + 1):
        if is_prime[n]:
            is_prime[n * n :: n] = bytes(len(range(n * n, LIMIT + 1, n)))
    return list(itertools.compress(itertools.count(), is_prime))


def factor(number: int, primes: list[int], report: Callable[[float], None]) -> list[int]:
    factors = []
    for tried, prime in enumerate(primes, 1):
        if prime * prime > number:
            break
        while number % prime == 0:
            factors.append(prime)
            number //= prime
        if tried % 100_000 == 0:
            report(tried / len(primes))
    return [*factors, number] if number > 1 else factors


def main() -> None:
    primes = sieve()
    print(f"{len(primes)} primes are ready", file=sys.stderr)
    with open(3, "rb") as inbox, open(3, "wb", closefd=False) as outbox:
        job = 1  # In a hello, the id is the protocol's version.

        def send(kind: bytes, text: str = "", headers: bytes = b"") -> None:
            body = text.encode()
            outbox.write(PREFIX.pack(kind, job, len(headers), len(body)) + headers + body)
            outbox.flush()

        send(b"H")
        while prefix := inbox.read(PREFIX.size):
            kind, job, header_size, body_size = PREFIX.unpack(prefix)
            pairs = inbox.read(header_size).decode().split("\0")[:-1]
            payload = inbox.read(body_size).strip()
            if kind not in b"jJ":
                continue
            if not (payload.isdigit() and len(payload) < 20 and 2 <= int(payload) <= LIMIT**2):
                send(b"X", "give a whole number from 2 to 10^14")
                continue
            factors = factor(int(payload), primes, lambda done: send(b"P", str(done)))
            separator = dict(pair.split("=", 1) for pair in pairs).get("separator", " ")
            send(b"R", separator.join(map(str, factors)), b"count=%d\0" % len(factors))


main()

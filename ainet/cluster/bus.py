"""The connection to NATS. Messages are typed JSON; one that is too large goes by the object store."""

from __future__ import annotations

import asyncio
import inspect
import io
import logging
import os
import re
import ssl
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar

import msgspec
import nats.errors
import nats.js.errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.js import api
from nats.js.kv import KeyValue
from nats.js.object_store import ObjectStore

from ainet_impl.cluster.wires.messages import Packet

from .orders import cluster_error, member_subject
from .venue import urls_in, without_credentials

T = TypeVar("T")

LEASES, PAYLOADS = "ainet-leases", "ainet-payloads"
FAILURES = (nats.errors.Error, OSError, TimeoutError)

_REFERENCE = b"@"  # no JSON starts with it
_PAYLOAD_SECONDS = 600
_TRANSFER_SECONDS = 120
_CHUNK = 2**17
_CONNECT_SECONDS = 5
_CREDENTIALS = {
    "NATS_USER": "user",
    "NATS_PASSWORD": "password",
    "NATS_TOKEN": "token",
    "NATS_CREDS": "user_credentials",
    "NATS_NKEY": "nkeys_seed",
}
_SEED = rb"SU[A-Z2-7]{56}"
_KEY_FILES = {
    "NATS_CREDS": rb"(?s).*BEGIN NATS USER JWT.*BEGIN USER NKEY SEED-*\n%s\n.*" % _SEED,
    "NATS_NKEY": rb"\s*%s\s*" % _SEED,
}
CONNECTION_VARIABLES = (*_CREDENTIALS, "NATS_CA", "NATS_CERT", "NATS_KEY")
_logger = logging.getLogger("ainet")
# The client's way of starting TLS makes asyncio warn so whenever a connection ends.
logging.getLogger("asyncio").addFilter(lambda record: "from eof_received()" not in str(record.msg))


class Bus:
    """It promises no delivery. Whoever needs one sends again."""

    leases: KeyValue
    _payloads: ObjectStore

    def __init__(self, client: Client, url: str) -> None:
        self.url = without_credentials(url)
        self._client = client
        self._outgoing: asyncio.Queue[tuple[str, bytes]] = asyncio.Queue()
        self._uploading: set[bytes] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._spawn(self._pour())

    @property
    def is_connected(self) -> bool:
        return bool(self._client.is_connected)

    async def open_stores(self) -> None:
        """They are made unless they are there, so an operator may make them with more replicas."""
        streams = self._client.jetstream()
        try:
            self.leases = await streams.key_value(LEASES)
        except nats.js.errors.BucketNotFoundError:
            self.leases = await streams.create_key_value(bucket=LEASES)
        try:
            self._payloads = await streams.object_store(PAYLOADS)
        except nats.js.errors.BucketNotFoundError:
            self._payloads = await streams.create_object_store(PAYLOADS, ttl=_PAYLOAD_SECONDS)

    async def keys_of_leases(self) -> list[str]:
        """In one request. The client's own `keys` can miss one that is being written."""
        prefix = f"$KV.{LEASES}."
        stream = await self._client.jetstream().stream_info(f"KV_{LEASES}", f"{prefix}>")
        return [subject.removeprefix(prefix) for subject in stream.state.subjects or ()]

    def send(self, subject: str, message: msgspec.Struct | None) -> None:
        if not self.is_connected:
            return
        body = msgspec.json.encode(message)
        if len(body) <= self._client.max_payload:
            self._outgoing.put_nowait((subject, body))
        elif (digest := sha256(subject.encode() + body).digest()) not in self._uploading:
            self._uploading.add(digest)
            self._spawn(self._send_large(subject, body, digest))

    def send_packet(self, packet: Packet) -> None:
        self.send(member_subject(packet.net, packet.wire[1]), packet)

    async def ask(self, subject: str, request: msgspec.Struct, kind: type[T], seconds: float) -> T | None:
        """None if no reply comes in time."""
        with heeding_cancellation(), suppress(*FAILURES):
            if self.is_connected:
                body = msgspec.json.encode(request)
                body = body if len(body) <= self._client.max_payload else await self._stored(body)
                reply = await self._client.request(subject, body, seconds)
                return _decoded(subject, await self._in_full(reply.data), msgspec.json.Decoder(kind | None))
        return None

    async def insist(self, subject: str, request: msgspec.Struct, kind: type[T]) -> T:
        """Until it is answered. A large reply takes its time, so each timeout doubles the next."""
        seconds = 1.0
        while True:
            late_at = monotonic() + seconds
            if (reply := await self.ask(subject, request, kind, seconds)) is not None:
                return reply
            if monotonic() >= late_at:
                seconds = min(2 * seconds, _TRANSFER_SECONDS)
            await asyncio.sleep(0.1)

    async def listen(self, subject: str, kind: Any, take: Callable[[Any], Any]) -> Subscription:
        """What `take` returns, or yields when awaited, is the reply. None says at once that there is none."""
        decoder = msgspec.json.Decoder(kind)

        def handle(body: bytes, reply_to: str) -> None:
            if (message := _decoded(subject, body, decoder)) is not None:
                reply = take(message)
                if inspect.iscoroutine(reply):
                    self._spawn(self._reply_later(reply_to, reply))
                elif reply_to:
                    self.send(reply_to, reply)

        async def fetch_and_handle(message: Msg) -> None:
            with suppress(*FAILURES):
                handle(await self._in_full(message.data), message.reply)

        async def on_message(message: Msg) -> None:
            if message.data.startswith(_REFERENCE):
                self._spawn(fetch_and_handle(message))
            else:
                handle(message.data, message.reply)

        return await self._client.subscribe(subject, cb=on_message)

    async def stop_listening(self, subscription: Subscription) -> None:
        with suppress(*FAILURES):
            await subscription.unsubscribe()

    async def flush(self) -> None:
        """Wait until the server has all that was sent, and every subscription."""
        with suppress(*FAILURES):
            await self._client.flush(1)

    async def close(self) -> None:
        await asyncio.sleep(0)  # for what is still to be poured
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        with suppress(*FAILURES):
            await asyncio.wait_for(self._client.close(), 2)

    async def _pour(self) -> None:
        while True:
            subject, body = await self._outgoing.get()
            with heeding_cancellation(), suppress(*FAILURES):
                await self._client.publish(subject, body)

    async def _reply_later(self, reply_to: str, work: Coroutine[Any, Any, msgspec.Struct | None]) -> None:
        reply = await work
        if reply_to:
            self.send(reply_to, reply)

    async def _send_large(self, subject: str, body: bytes, digest: bytes) -> None:
        try:
            with heeding_cancellation():
                self._outgoing.put_nowait((subject, await self._stored(body)))
        except FAILURES as error:
            _logger.warning("A message of %s bytes could not be stored in %s: %s", len(body), PAYLOADS, error)
        finally:
            self._uploading.remove(digest)

    async def _stored(self, body: bytes) -> bytes:
        name = os.urandom(16).hex()
        options = api.ObjectMetaOptions(max_chunk_size=min(_CHUNK, self._client.max_payload))
        await self._payloads.put(name, body, api.ObjectMeta(name=name, options=options))
        return _REFERENCE + name.encode()

    async def _in_full(self, body: bytes) -> bytes:
        if not body.startswith(_REFERENCE):
            return body
        name, whole = body[1:].decode(errors="replace"), io.BytesIO()
        async with asyncio.timeout(_TRANSFER_SECONDS):
            await self._payloads.get(name, whole)
        with suppress(*FAILURES):
            await self._payloads.delete(name)
        return whole.getvalue()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)


@asynccontextmanager
async def connected(url: str, environment: Mapping[str, str] = os.environ) -> AsyncIterator[Bus]:
    """A first connection that fails is an error. One that breaks later is made again, for ever."""
    client, shown = Client(), without_credentials(url)
    problems: list[BaseException] = []

    async def note(problem: Exception) -> None:
        problems[:] = [problem]
        is_routine = isinstance(problem, (*FAILURES, ssl.SSLError)) and "permissions" not in str(problem)
        _logger.log(logging.DEBUG if is_routine else logging.WARNING, "NATS: %r", problem)

    bus = Bus(client, url)
    try:
        try:
            await client.connect(
                urls_in(url),
                error_cb=note,
                connect_timeout=_CONNECT_SECONDS,
                max_reconnect_attempts=1,
                reconnect_time_wait=0.1,  # type: ignore[arg-type]
                ping_interval=2,  # so that a connection that has gone silent is replaced
                max_outstanding_pings=3,
                tls=_tls(environment),
                **_credentials(environment),
            )
        except (*FAILURES, ValueError) as error:
            cause = _cause(problems[0] if problems else error)
            raise cluster_error(
                "E-CLUSTER-01",
                f"cannot connect to {shown}: {cause}",
                "check the address, that `nats-server` runs there, and the NATS_* variables",
            ) from None
        client.options["max_reconnect_attempts"] = -1
        try:
            await bus.open_stores()
        except FAILURES as error:
            raise cluster_error(
                "E-CLUSTER-01",
                f"cannot use JetStream at {shown}: {error}",
                f"start `nats-server` with `-js`, and allow the buckets {LEASES} and {PAYLOADS}",
            ) from None
        yield bus
    finally:
        await bus.close()


def _cause(error: BaseException) -> str:
    """A server that refuses a login hangs up, and the client may notice that before it reads why."""
    text = str(error) or type(error).__name__
    if isinstance(error, BrokenPipeError | ConnectionResetError) or "Authorization Violation" in text:
        return f"the server has refused the login, or hung up ({text})"
    return text


@contextmanager
def heeding_cancellation() -> Iterator[None]:
    """The client uses `wait_for`, which in Python 3.11 swallows a cancellation that comes with the reply."""
    task = asyncio.current_task()
    assert task
    before = task.cancelling()
    yield
    if task.cancelling() > before:
        raise asyncio.CancelledError


def _credentials(environment: Mapping[str, str]) -> dict[str, Any]:
    """The client would look for a missing JWT for ever, and gives no reason for a bad seed."""
    for name, shape in _KEY_FILES.items():
        if path := environment.get(name):
            try:
                found = re.fullmatch(shape, Path(path).read_bytes())
            except OSError as error:
                raise ValueError(f"the file of {name} cannot be read: {error.strerror}") from None
            if not found:
                raise ValueError(f"the file of {name} does not hold what it should")
    return {key: environment[name] for name, key in _CREDENTIALS.items() if environment.get(name)}


def _tls(environment: Mapping[str, str]) -> ssl.SSLContext | None:
    """With one, the client refuses a server that does not offer TLS."""
    authority, certificate = environment.get("NATS_CA") or None, environment.get("NATS_CERT")
    if not (authority or certificate):
        return None
    try:
        context = ssl.create_default_context(cafile=authority)
        if certificate:
            context.load_cert_chain(certificate, environment.get("NATS_KEY") or None)
    except OSError as error:
        raise ValueError(f"a file of NATS_CA, NATS_CERT or NATS_KEY cannot be used: {error}") from None
    return context


def _decoded(subject: str, body: bytes, decoder: msgspec.json.Decoder[T]) -> T | None:
    try:
        return decoder.decode(body)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        _logger.warning("A message on %s is ill formed, and ignored: %s", subject, error)
        return None

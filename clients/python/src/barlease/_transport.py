"""The two sockets to the broker. Calls ride out a restart of it. Thread-safe."""

from __future__ import annotations

import array
import contextlib
import errno
import os
import select
import socket
import stat
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

from barlease import _fork, errors
from barlease._enums import Reason
from barlease._shield import hurried, interruptible, raise_if_interrupted, shielded
from barlease.v1 import broker_pb2 as api
from barlease.v1 import descriptors_pb2 as descriptors
from barlease.v1 import errors_pb2

if TYPE_CHECKING:
    import grpc

T = TypeVar("T")

DEFAULT_SOCKET = "/run/barlease/broker.sock"
# Zeroing the largest buffers takes tens of seconds.
ANSWER_TIMEOUT = 120.0
RETRY_PAUSE = 0.02
# How long a hasty call waits, and how long any call waits for a silent broker after Ctrl-C.
HASTY_TIMEOUT = 2.0
_HURRIED_TIMEOUT = 0.5
# How often a wait looks for Ctrl-C.
_LOOK = 0.05

_OPTIONS = (
    # A connection of its own, since the broker knows a caller by its connection.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.default_authority", "localhost"),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.http2.bdp_probe", 0),
    ("grpc.max_receive_message_length", -1),
)
_FORK_SUPPORT = "GRPC_ENABLE_FORK_SUPPORT"
_opening = threading.Lock()


def _open_channel(path: str) -> grpc.Channel:
    # gRPC's fork handlers cannot help while a watch runs, and they print or hang. It reads the
    # variable as it starts, so a program that uses gRPC before us, or sets that, keeps its choice.
    with _opening:
        ours = not _fork.connected and _FORK_SUPPORT not in os.environ
        _fork.connected = True
        if ours:
            os.environ[_FORK_SUPPORT] = "0"
        try:
            import grpc

            return grpc.insecure_channel("unix:" + quote(os.fsencode(path)), _OPTIONS)
        finally:
            if ours:
                del os.environ[_FORK_SUPPORT]


def _raise_if_refused(failure: Any) -> None:
    """Returns if the call failed only because the connection did."""
    code, name = failure.code().value[0], failure.code().name
    reason = dict(failure.trailing_metadata() or ()).get("barlease-reason")
    if reason:
        raise errors.from_refusal(code, reason, failure.details()) from None
    if name == "DEADLINE_EXCEEDED":
        raise errors.UnavailableError(
            "the broker does not answer; see whether it is stopped, and its log"
        ) from None
    if name == "UNIMPLEMENTED":
        raise errors.UnsupportedError(
            "the broker does not know this call; upgrade it", Reason.BAD_REQUEST
        ) from None
    if name == "RESOURCE_EXHAUSTED":
        raise errors.QuotaError(f"{failure.details()}; ask for less in one call") from None


def _receive(connection: socket.socket) -> tuple[bytes, list[int], int]:
    """As socket.recv_fds, but no program that another thread starts can inherit the descriptor."""
    fds = array.array("i")
    packet, rights, flags, _ = connection.recvmsg(
        4096, socket.CMSG_LEN(fds.itemsize), socket.MSG_CMSG_CLOEXEC
    )
    for *_, numbers in rights:
        fds.frombytes(numbers)
    return packet, list(fds), flags


def no_descriptor_socket() -> errors.Error:
    return errors.UnavailableError(
        'the broker\'s descriptor socket, its own path plus ".fd", does not answer; in a '
        "container, mount the socket's whole folder"
    )


class Watch:
    """One WatchEvents call. Iteration stops with it, and raises only if the broker refused it."""

    def __init__(self, call: Any, on_cut_off: Callable[[], None]) -> None:
        self._call = call
        self._on_cut_off = on_cut_off
        self.cut_off = False

    def __iter__(self) -> Iterator[api.WatchEventsResponse]:
        import grpc

        try:
            yield from self._call
        except grpc.RpcError as failure:
            _raise_if_refused(failure)
            self.cut_off = True
            self._on_cut_off()

    def close(self) -> None:
        self._call.cancel()


class Transport:
    def __init__(self, path: str, tenant: str, reconnect_timeout: float) -> None:
        _fork.check_not_in_child()
        self.path = path
        self.reconnect_timeout = reconnect_timeout
        if not os.access(path, os.W_OK):
            raise self.unavailable()
        # Once it is set, only hasty calls go through.
        self.closed = False
        # Whether a restarted broker did not know the session. It has the same effect.
        self.forgotten = False
        # Whether the last call ran out of time. Clean-up then leaves its calls to the janitor.
        self.silent = False
        self._metadata = (("barlease-tenant", tenant),) if tenant else None
        self._channel_lock = threading.Lock()
        self._channel: grpc.Channel | None = None
        self._descriptors_lock = threading.RLock()
        self._descriptors: socket.socket | None = None
        with _fork.lock:
            _fork.inheritables[self] = Transport._forget_in_child

    def unavailable(self) -> errors.Error:
        with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM) as probe:
            probe.setblocking(False)
            try:
                probe.connect(self.path)
            except OSError as error:
                why = error.strerror or error
                with contextlib.suppress(OSError, ValueError):
                    if not stat.S_ISSOCK(os.stat(self.path).st_mode):
                        why = "that is no socket"
                return errors.UnavailableError(
                    f"no broker answers at {self.path} ({why}); start "
                    "barleased, or name its socket in BARLEASE_SOCKET"
                )
        return errors.UnavailableError(
            f"{self.path} takes connections but does not answer; see whether the broker is "
            "stopped, and its log"
        )

    def check_open(self) -> None:
        _fork.check_not_in_child()
        if self.closed:
            raise errors.LeaseLostError("the session is closed; connect again", Reason.SESSION_LOST)
        if self.forgotten:
            raise errors.LeaseLostError(
                "the broker has restarted and lost this session, with its leases; connect again",
                Reason.SESSION_LOST,
            )

    @shielded
    def call(
        self,
        request: Any,
        response: type[T],
        *,
        wait: float = 0.0,
        patience: float | None = None,
        timeout: float = ANSWER_TIMEOUT,
        on_retry: Callable[[], None] | None = None,
    ) -> T:
        """Makes the call that `request` is named after.

        The broker may keep it for `wait`, and then has `timeout` to answer. If the broker is away,
        it is sent again for as long as `patience`, each time after `on_retry`.
        """
        give_up = None
        while True:
            self.check_open()
            sent = time.monotonic()
            if (
                answer := self._attempt(request, response, timeout, wait, patient=True)
            ) is not None:
                return answer
            now = time.monotonic()
            # A call that lasted had a broker, so this is a new outage.
            if give_up is None or now - sent > 1:
                give_up = now + (self.reconnect_timeout if patience is None else patience)
            if now >= give_up:
                self.check_open()
                raise self.unavailable()
            time.sleep(RETRY_PAUSE)
            raise_if_interrupted()
            if on_retry:
                on_retry()

    def call_hastily(self, request: Any, response: type[T]) -> T:
        """For a call that nobody should have to wait for, as it can be made again later."""
        # The first may only find that the connection was to an earlier broker.
        for _ in range(2):
            if (answer := self._attempt(request, response, self.haste())) is not None:
                return answer
        raise self.unavailable()

    def haste(self) -> float:
        """How long a hasty call may take."""
        return _HURRIED_TIMEOUT if hurried() else HASTY_TIMEOUT

    def watch(self, session_id: int) -> Watch:
        while True:
            self.check_open()
            channel = self._connect()
            # Another thread may have closed the channel.
            with contextlib.suppress(ValueError):
                method = channel.unary_stream(
                    "/barlease.v1.BrokerService/WatchEvents",
                    api.WatchEventsRequest.SerializeToString,
                    api.WatchEventsResponse.FromString,
                )
                call = method(
                    api.WatchEventsRequest(session_id=session_id), metadata=self._metadata
                )
                break
        return Watch(call, lambda: self._drop(channel))

    def redeem(
        self,
        request: descriptors.RedeemTicketRequest,
        use: Callable[[descriptors.RedeemTicketResponse, int | None], object],
        passed: int | None = None,
    ) -> bool:
        """Lends `use` the answer's descriptor, which no fork can copy meanwhile.

        Returns false if the connection broke.
        """
        _fork.check_not_in_child()
        with self._descriptors_lock, contextlib.ExitStack() as unless_answered:
            # Kept only after a whole round trip, so that no answer can be left over for the next.
            unless_answered.callback(self._close_descriptors)
            try:
                connection = self._ask(request, passed)
            except OSError as error:
                if error.errno == errno.EMFILE:
                    raise _out_of_descriptors() from None
                return False
            with _fork.lock, contextlib.ExitStack() as closing:
                try:
                    packet, fds, flags = _receive(connection)
                except OSError:
                    return False
                for fd in fds:
                    closing.callback(os.close, fd)
                if flags & socket.MSG_CTRUNC:
                    raise _out_of_descriptors()
                if not packet:
                    return False
                unless_answered.pop_all()
                answer = descriptors.RedeemTicketResponse.FromString(packet)
                if answer.HasField("error"):
                    known = errors_pb2.ErrorReason.DESCRIPTOR.values_by_number
                    reason = known.get(answer.error.reason, known[0]).name
                    raise errors.from_refusal(
                        answer.error.code,
                        reason.removeprefix("ERROR_REASON_"),
                        answer.error.message,
                    )
                use(answer, fds[0] if fds else None)
                return True

    def redeem_patiently(
        self,
        request: descriptors.RedeemTicketRequest,
        use: Callable[[descriptors.RedeemTicketResponse, int | None], object],
        passed: int | None = None,
        patience: float | None = None,
    ) -> None:
        """As `redeem`, for a request that has no ticket, and so rides out a restart."""
        for _ in range(2):
            self.check_open()
            if self.redeem(request, use, passed):
                return
            self.call(api.PingRequest(), api.PingResponse, patience=patience)
        raise no_descriptor_socket()

    def register(
        self, request: descriptors.RedeemTicketRequest, passed: int, patience: float | None = None
    ) -> descriptors.RedeemTicketResponse:
        """The same, for a request that passes a descriptor and gets none."""
        answers: list[descriptors.RedeemTicketResponse] = []
        self.redeem_patiently(request, lambda answer, _: answers.append(answer), passed, patience)
        return answers[0]

    def disconnect(self) -> None:
        """Closes both sockets. The next call opens them again."""
        if self._channel is not None:
            self._drop(self._channel)
        with self._descriptors_lock:
            self._close_descriptors()

    def _forget_in_child(self) -> None:
        self._close_descriptors()
        _inherited_channels.append(self._channel)

    def _connect(self) -> grpc.Channel:
        with self._channel_lock:
            if self._channel is None:
                self._channel = _open_channel(self.path)
            return self._channel

    def _drop(self, channel: grpc.Channel) -> None:
        # A new channel connects at once, where the old one would back off.
        with self._channel_lock:
            if self._channel is not channel:
                return
            self._channel = None
        channel.close()

    def _attempt(
        self,
        request: Any,
        response: type[T],
        timeout: float,
        wait: float = 0,
        patient: bool = False,
    ) -> T | None:
        channel = self._connect()
        import grpc

        path = "/barlease.v1.BrokerService/" + request.DESCRIPTOR.name.removesuffix("Request")
        payload = request.SerializeToString()
        try:
            method: Any = channel.unary_unary(path)
            if patient and interruptible():
                answer = self._await(method.future(payload, wait + timeout, self._metadata))
            else:
                answer = method(payload, wait + timeout, self._metadata)
        except grpc.RpcError as failure:
            # A future raises itself, and that cycle would keep the caller's frames and leases.
            failure.__traceback__ = None
            self.silent = failure.code() == grpc.StatusCode.DEADLINE_EXCEEDED
            _raise_if_refused(failure)
        except ValueError:
            if self._channel is channel:
                raise
        else:
            self.silent = False
            parsed: T = response.FromString(answer)  # type: ignore[attr-defined]
            return parsed
        self._drop(channel)
        return None

    def _await(self, call: Any) -> Any:
        import grpc

        try:
            while True:
                with contextlib.suppress(grpc.FutureTimeoutError):
                    return call.result(_LOOK)
                self._check_still_wanted()
        finally:
            call.cancel()

    def _check_still_wanted(self) -> None:
        """Ends a wait at Ctrl-C. In the clean-up after it, a wait goes on while pings come back."""
        raise_if_interrupted()
        if hurried():
            self.call_hastily(api.PingRequest(), api.PingResponse)

    def _ask(self, request: descriptors.RedeemTicketRequest, passed: int | None) -> socket.socket:
        """Returns once the answer can be read."""
        if self._descriptors is None:
            self._descriptors = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            self._descriptors.connect(self.path + ".fd")
        rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, (passed or 0).to_bytes(4, "little"))]
        self._descriptors.sendmsg(
            [request.SerializeToString()], [] if passed is None else rights, socket.MSG_NOSIGNAL
        )
        answered = select.poll()
        answered.register(self._descriptors, select.POLLIN)
        give_up = time.monotonic() + ANSWER_TIMEOUT
        while not answered.poll(_LOOK * 1000):
            self._check_still_wanted()
            if time.monotonic() > give_up:
                raise TimeoutError
        return self._descriptors

    def _close_descriptors(self) -> None:
        if self._descriptors is not None:
            self._descriptors.close()
            self._descriptors = None


# Closing one in a forked child would wait for threads that are not there.
_inherited_channels: list[object] = []


def _out_of_descriptors() -> errors.Error:
    return errors.QuotaError(
        "this process is out of file descriptors; close some, or raise `ulimit -n`"
    )

"""A client made only of stubs generated from proto/, as grpcurl or any language would be.

Usage: stubs_test.py BARLEASED MOCK_GPU_BROKER GENERATED_DIR [unittest arguments]
"""

import mmap
import os
import socket
import struct
import subprocess
import sys
import tempfile
import unittest

import grpc

BROKER, MOCK_GPU_BROKER, GENERATED = sys.argv[1:4]
sys.path.insert(0, GENERATED)

from barlease.v1 import broker_pb2 as api  # noqa: E402
from barlease.v1 import broker_pb2_grpc, descriptors_pb2, streams_pb2  # noqa: E402
from barlease.v1 import resources_pb2 as nouns  # noqa: E402

WRITE = api.LeaseSpec(buffer="adc", offset=4100, length=5, access=nouns.ACCESS_WRITE)


class StubsTest(unittest.TestCase):
    def start(self, program, device):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = os.path.join(folder.name, "broker.sock")
        broker = subprocess.Popen(
            [program, "--socket", self.path, "--metrics", "off"], stderr=subprocess.PIPE, text=True
        )
        # A keeper stays for as long as an address is out.
        discard = [BROKER, "--socket", self.path, "--discard", "--force"]
        self.addCleanup(subprocess.run, discard, check=True, stdout=subprocess.DEVNULL)
        self.addCleanup(broker.communicate)
        self.addCleanup(broker.terminate)
        self.assertTrue(any("listening" in line for line in broker.stderr))
        self.channel = grpc.insecure_channel("unix:" + self.path)
        self.addCleanup(self.channel.close)
        self.stub = broker_pb2_grpc.BrokerServiceStub(self.channel)
        self.stub.CreateBuffer(api.CreateBufferRequest(name="adc", size_bytes=8192, device=device))

    def reason(self, call):
        with self.assertRaises(grpc.RpcError) as refusal:
            call()
        return dict(refusal.exception.trailing_metadata())["barlease-reason"]

    def redeem(self, **request):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as descriptors:
            descriptors.connect(self.path + ".fd")
            descriptors.send(descriptors_pb2.RedeemTicketRequest(**request).SerializeToString())
            reply, (fd,), _, _ = socket.recv_fds(descriptors, 4096, 1)
        return fd, descriptors_pb2.RedeemTicketResponse.FromString(reply).window

    def mapped(self, **request):
        fd, window = self.redeem(**request)
        self.addCleanup(os.close, fd)
        return mmap.mmap(fd, window.mmap_length, offset=window.mmap_offset)

    def test_a_stream_is_written_as_its_layout_says_and_the_command_reads_it(self):
        self.start(BROKER, "host")
        frames = streams_pb2.StreamDescription(
            element_type="uint8", shape=[5], slots=1, layout=streams_pb2.STREAM_LAYOUT_SLOTS
        )
        self.stub.CreateStream(
            streams_pb2.CreateStreamRequest(name="cam", description=frames, device="host")
        )
        session = self.stub.OpenSession(api.OpenSessionRequest()).session.id
        request = api.AcquireLeaseRequest(
            session_id=session, spec=api.LeaseSpec(buffer="cam", access=nouns.ACCESS_WRITE)
        )
        lease = {
            "session_id": session,
            "lease_id": self.stub.AcquireLease(request).acquired.lease.id,
        }
        self.assertIn(
            streams_pb2.STREAM_PAGE_BOARD,
            self.stub.JoinStream(streams_pb2.JoinStreamRequest(**lease)).pages,
        )
        buffer = self.mapped(
            ticket=self.stub.MapLease(api.MapLeaseRequest(view=nouns.VIEW_KIND_CPU, **lease)).ticket
        )
        board = self.mapped(
            stream_page=descriptors_pb2.StreamPageRequest(
                page=streams_pb2.STREAM_PAGE_BOARD, **lease
            )
        )

        command = os.path.join(os.path.dirname(BROKER), "barlease")
        tail = subprocess.Popen(
            [command, "--socket", self.path, "stream", "tail", "cam", "--count", "1"],
            stdout=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(tail.kill)
        name = streams_pb2.GetStreamRequest(name="cam")
        while not self.stub.GetStream(name).stream.reader_count:
            self.assertIsNone(tail.poll())
        buffer[8192:8197] = b"hello"
        struct.pack_into("<qQQ", buffer, 4616, 0, 5, 0)
        for page, offset in ((board, 1216), (buffer, 4608), (buffer, 0), (board, 0)):
            page[offset] = 1
        self.assertEqual(
            tail.communicate(timeout=60)[0].split(),
            ["1", "1970-01-01T00:00:00.000000Z", "5", "bytes", b"hello".hex()],
        )
        self.assertEqual(self.stub.GetStream(name).stream.frames_written, 1)

    def test_a_range_is_leased_mapped_and_released(self):
        self.start(BROKER, "host")
        session = self.stub.OpenSession(api.OpenSessionRequest()).session.id
        request = api.AcquireLeaseRequest(session_id=session, spec=WRITE)
        lease = {
            "session_id": session,
            "lease_id": self.stub.AcquireLease(request).acquired.lease.id,
        }
        self.assertEqual(self.reason(lambda: self.stub.AcquireLease(request)), "RANGE_CONFLICT")

        ticket = self.stub.MapLease(api.MapLeaseRequest(view=nouns.VIEW_KIND_CPU, **lease)).ticket
        fd, window = self.redeem(ticket=ticket)
        with mmap.mmap(fd, window.mmap_length, offset=window.mmap_offset) as memory:
            memory[window.lease_offset : window.lease_offset + 5] = b"hello"
        self.assertEqual(os.pread(fd, 5, 4100), b"hello")
        os.close(fd)
        ended = self.stub.ReleaseLease(api.ReleaseLeaseRequest(**lease)).lease
        self.assertEqual(ended.state, nouns.LEASE_STATE_ENDED)

    def test_one_call_holds_a_range_until_it_is_cancelled(self):
        self.start(BROKER, "host")
        first = self.stub.HoldLease(api.HoldLeaseRequest(spec=WRITE))
        self.assertEqual(next(first).acquired.lease.offset, 4100)
        hold = api.HoldLeaseRequest(spec=WRITE)
        self.assertEqual(self.reason(lambda: next(self.stub.HoldLease(hold))), "RANGE_CONFLICT")
        hold.wait.seconds = 30
        second = self.stub.HoldLease(hold)
        first.cancel()
        self.assertEqual(next(second).acquired.lease.state, nouns.LEASE_STATE_ACTIVE)

    def test_a_hold_that_cannot_have_its_addresses_leaves_nothing(self):
        self.start(BROKER, "host")
        hold = api.HoldLeaseRequest(spec=WRITE, physical_address=True)
        self.assertEqual(
            self.reason(lambda: next(self.stub.HoldLease(hold))), "NO_PHYSICAL_ADDRESS"
        )
        self.assertEqual(len(self.stub.ListLeases(api.ListLeasesRequest()).leases), 0)

    def test_one_call_sends_addresses_and_then_events(self):
        self.start(MOCK_GPU_BROKER, "cuda:0")
        hold = self.stub.HoldLease(api.HoldLeaseRequest(spec=WRITE, physical_address=True))
        first = next(hold)
        self.assertEqual([(e.address % 4096, e.length) for e in first.extents], [(4, 5)])
        revoke = api.RevokeLeaseRequest(lease_id=first.acquired.lease.id)
        revoke.grace_period.nanos = 1000
        self.stub.RevokeLease(revoke)
        self.assertEqual(
            [message.event.lease.state for message in hold],
            [nouns.LEASE_STATE_REVOKING, nouns.LEASE_STATE_QUARANTINED],
        )

    def test_health_and_reflection_are_on(self):
        self.start(BROKER, "host")
        # Encoded by hand: `status: SERVING`, and `list_services: ""`.
        self.assertEqual(self.channel.unary_unary("/grpc.health.v1.Health/Check")(b""), b"\x08\x01")
        reflect = self.channel.stream_stream(
            "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
        )
        self.assertIn(b"barlease.v1.BrokerService", b"".join(reflect(iter([b"\x3a\x00"]))))
        # `file_containing_symbol`, as grpcurl asks before it can call.
        symbol = b"grpc.health.v1.Health"
        request = bytes([0x22, len(symbol)]) + symbol
        self.assertIn(b"HealthCheckRequest", b"".join(reflect(iter([request]))))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[4:])

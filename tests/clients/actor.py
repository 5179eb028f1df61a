"""The Python client, behind the line protocol of tests/python/behaviour_test.py."""

import queue
import re
import sys

import barlease


class Actor:
    def __init__(self):
        self.session = self.lease = None
        self.lost = queue.Queue()

    def act(self, verb, *words):
        match verb, *words:
            case "connect", socket, tenant:
                self.session = barlease.connect(socket, tenant=tenant)
            case "create", buffer, size, device:
                self.session.create_buffer(buffer, int(size), device=device)
            case "delete", buffer:
                self.session.delete_buffer(buffer)
            case "grant", buffer, tenant, access:
                self.session.set_grant(buffer, tenant, access)
            case "withdraw", buffer, tenant:
                self.session.set_grant(buffer, tenant, None)
            case "acquire" | "take-over", *_:
                self.lease = self.acquire(*words, take_over=verb == "take-over")
                return self.lease.id
            case "revoke", lease_id, grace:
                self.session.revoke(int(lease_id), int(grace) / 1000)
            case ["leases"]:
                return " ".join(f"{i.id}:{i.access}:{i.state}" for i in self.session.leases())
            case "write", offset, text:
                self.lease.write(int(offset), text.encode())
            case "read", offset, length:
                return self.lease.read(int(offset), int(length)).decode()
            case ["check"]:
                self.lease.check_active()
            case ["address"]:
                extent = self.lease.physical_extents()[0]
                return f"{extent.address} {extent.length}"
            case ["release"]:
                return self.lease.release()
            case ["abandon"]:
                self.lease = None
            case ["await-loss"]:
                info = self.lost.get()
                return f"{info.state} {info.end_cause}"
            case _:
                raise NotImplementedError(verb)
        return ""

    def acquire(self, buffer, offset, length, access, wait=0, time_to_live=None, *, take_over):
        return self.session.lease(
            buffer,
            offset=int(offset),
            length=int(length),
            access=access,
            wait=int(wait) / 1000,
            take_over=take_over,
            time_to_live=time_to_live and int(time_to_live) / 1000,
            on_lost=self.lost.put,
        )


actor = Actor()
for line in sys.stdin:
    try:
        print("ok", actor.act(*line.split()), flush=True)
    except barlease.Error as error:
        kind = "_".join(re.findall("[A-Z][a-z]+", type(error).__name__)[:-1]).lower()
        print(kind or "system", error.reason, error, flush=True)

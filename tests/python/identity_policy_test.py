"""The identity policy by itself, in a tenant's namespace that Pod Security does not restrict."""

import json

import pytest
from kubernetes_test import cluster, tenant_pod  # noqa: F401

NAMESPACE = "unrestricted"
SAFE = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def pod_with(**spec):
    pod = tenant_pod()
    pod["metadata"]["namespace"] = NAMESPACE
    pod["spec"].update(spec)
    return pod


@pytest.fixture(scope="module")
def server(cluster):  # noqa: F811
    metadata = {"name": NAMESPACE, "labels": {"barlease/uid": "20001"}}
    running = pod_with()
    running["metadata"]["name"] = "running"
    for manifest in {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, running:
        cluster.kubectl("create", "-f", "-", input=json.dumps(manifest))
    return cluster


def refusal_of_container(server, kind, context):
    container = {"name": "second", "image": "barlease", "securityContext": context}
    if kind != "ephemeralContainers":
        pod = pod_with()
        pod["spec"].setdefault(kind, []).append(container)
        return server.refusal_of(pod)
    pod = server.get(NAMESPACE, "pod", "running")
    pod["spec"][kind] = [container]
    path = f"/api/v1/namespaces/{NAMESPACE}/pods/running/ephemeralcontainers?dryRun=All"
    return server.refusal("replace", "--raw", path, "-f", "-", input=json.dumps(pod))


@pytest.mark.parametrize("kind", ["containers", "initContainers", "ephemeralContainers"])
def test_no_container_has_a_way_to_change_its_uid(server, kind):
    def adding(*names):
        return SAFE | {"capabilities": {"drop": ["ALL"], "add": names}}

    assert refusal_of_container(server, kind, adding("IPC_LOCK", "SYS_NICE")) == ""
    for context, words in [
        (None, "a setuid program"),
        (SAFE | {"allowPrivilegeEscalation": True}, "a setuid program"),
        ({"allowPrivilegeEscalation": False}, "a capability"),
        (adding("IPC_LOCK", "SETUID"), "a capability"),
        (SAFE | {"runAsUser": 9747}, "tenant with uid 20001"),
    ]:
        assert words in refusal_of_container(server, kind, context), context


def test_a_pod_cannot_have_a_user_namespace(server):
    assert "leave hostUsers out" in server.refusal_of(pod_with(hostUsers=False))


def test_a_pod_mounts_nothing_of_the_node_but_the_sockets_folder(server):
    def refusal(**source):
        return server.refusal_of(pod_with(volumes=[{"name": "socket", **source}]))

    assert refusal(hostPath={"path": "/run/barlease"}) == ""
    for source in [
        {"hostPath": {"path": "/run"}},
        {"gitRepo": {"repository": "repository"}},
        {"flexVolume": {"driver": "example/driver"}},
    ]:
        assert "through a claim" in refusal(**source), source

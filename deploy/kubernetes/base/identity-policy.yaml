# The broker knows a tenant by its uid, and a pod chooses its own. This holds every container in a
# namespace with the label barlease/uid to that uid, whatever the namespace's Pod Security level.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: barlease-identity
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchExpressions:
        - {key: barlease/uid, operator: Exists}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/ephemeralcontainers]}
  variables:
    - name: uid
      expression: int(namespaceObject.metadata.labels['barlease/uid'])
    # The lists have different types, which only dyn lets us join.
    - name: containers
      expression: >-
        dyn(object.spec.containers) + dyn(object.spec.?initContainers.orValue([])) +
        dyn(object.spec.?ephemeralContainers.orValue([]))
  validations:
    - expression: >-
        object.spec.?securityContext.?runAsUser.orValue(-1) == variables.uid &&
        variables.containers.all(c, c.?securityContext.?runAsUser.orValue(variables.uid) == variables.uid)
      messageExpression: >-
        'this namespace is the barlease tenant with uid ' + string(variables.uid) +
        '; set spec.securityContext.runAsUser to that, and give no container another'
    - expression: >-
        variables.containers.all(c, !c.?securityContext.?privileged.orValue(false) &&
        !c.?securityContext.?allowPrivilegeEscalation.orValue(true))
      message: >-
        a setuid program could leave the barlease tenant's uid; in every container's securityContext,
        set allowPrivilegeEscalation to false, and leave privileged out
    # A program with file capabilities gets those of the container even with no privilege escalation.
    - expression: >-
        variables.containers.all(c, 'ALL' in c.?securityContext.?capabilities.?drop.orValue([]) &&
        c.?securityContext.?capabilities.?add.orValue([]).all(name,
        name in ['IPC_LOCK', 'NET_BIND_SERVICE', 'SYS_NICE']))
      message: >-
        a capability could let a program leave the barlease tenant's uid; in every container's
        securityContext, set capabilities.drop to [ALL], and add only IPC_LOCK, NET_BIND_SERVICE or SYS_NICE
    - expression: object.spec.?hostUsers.orValue(true) == true
      message: in a user namespace the pod has another uid on the node than the barlease tenant's; leave hostUsers out
    # The node's files include the container runtime's socket, and the kubelet runs git and flexVolume
    # drivers as root.
    - expression: >-
        object.spec.?volumes.orValue([]).all(v, !has(v.gitRepo) && !has(v.flexVolume) &&
        v.?hostPath.?path.orValue('/run/barlease') in ['/run/barlease', '/run/barlease/'])
      message: >-
        a gitRepo, a flexVolume or a hostPath other than /run/barlease could let a program leave the
        barlease tenant's uid; mount it through a claim that an admin has made
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: barlease-identity
spec:
  policyName: barlease-identity
  validationActions: [Deny]

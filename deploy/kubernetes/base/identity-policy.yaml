# The broker knows a tenant by its uid, and a pod chooses its own. This holds every container in a
# namespace with the label barlease/uid to that uid.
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
  validations:
    - expression: >-
        object.spec.?securityContext.?runAsUser.orValue(-1) == variables.uid &&
        object.spec.containers.all(c, c.?securityContext.?runAsUser.orValue(variables.uid) == variables.uid) &&
        object.spec.?initContainers.orValue([]).all(c, c.?securityContext.?runAsUser.orValue(variables.uid) == variables.uid) &&
        object.spec.?ephemeralContainers.orValue([]).all(c, c.?securityContext.?runAsUser.orValue(variables.uid) == variables.uid)
      messageExpression: >-
        'this namespace is the barlease tenant with uid ' + string(variables.uid) +
        '; set spec.securityContext.runAsUser to that, and give no container another'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: barlease-identity
spec:
  policyName: barlease-identity
  validationActions: [Deny]

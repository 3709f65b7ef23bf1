# Workloads must say whose they are. Older ones can still be updated, with a warning.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: required-labels
  annotations:
    usher/existing-violations: allow
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments, statefulsets, daemonsets]
  variables:
    - name: missing
      expression: "['team', 'app.kubernetes.io/name'].filter(key, object.metadata.?labels[?key].orValue('') == '')"
  validations:
    # The message names what is missing, so the loss of a second label counts as a new violation.
    - expression: size(variables.missing) == 0
      messageExpression: "'add the labels ' + variables.missing.join(', ')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: required-labels
spec:
  policyName: required-labels
  validationActions: [Deny]

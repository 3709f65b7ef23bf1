# A Kyverno policy that only audits, so that its failures show among the decisions and refuse nothing.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: team-label
spec:
  validationActions: [Audit]
  matchConstraints:
    resourceRules:
      - { apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments] }
  validations:
    - expression: "'team' in object.metadata.?labels.orValue({})"
      message: a Deployment needs the label team, so that someone can be asked about it

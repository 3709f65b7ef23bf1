# Apply this to the cluster. It is for the user named usher: put the identity of Usher's kubeconfig in both subjects.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: usher-reader
rules:
  # For oldObject.
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - validatingwebhookconfigurations
      - mutatingwebhookconfigurations
    verbs: [get, list]
  # For admission.
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  # For CEL's authorizer.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: usher-reader
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: usher-reader }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: User, name: usher }
---
# A request keeps its seat in kube-apiserver while Usher is asked about it. Usher's reads must not queue behind it.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: usher-reader
spec:
  matchingPrecedence: 50
  priorityLevelConfiguration: { name: exempt }
  rules:
    - subjects:
        - { kind: User, user: { name: usher } }
      resourceRules:
        - { apiGroups: ['*'], resources: ['*'], verbs: [get, list], clusterScope: true, namespaces: ['*'] }
        - { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create], clusterScope: true }
      nonResourceRules:
        - { nonResourceURLs: [/api/*, /apis/*], verbs: [get] }

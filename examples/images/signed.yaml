apiVersion: policies.kyverno.io/v1
kind: ImageValidatingPolicy
metadata:
  name: signed
spec:
  matchConstraints:
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE] }
  matchImageReferences:
    - glob: registry.example.com/*
  attestors:
    - name: pipeline
      cosign:
        key:
          # Put your cosign.pub here. Nobody has the private half of this one.
          data: |
            -----BEGIN PUBLIC KEY-----
            MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE0vK5RuMhNSF9ZZGRvxcZB3bURF2T
            ZGVR7gJtNdbY/vxRT7mMOnUmQ/jyltINrK5TCiLUKDR5iK9+EB3EvMJrSQ==
            -----END PUBLIC KEY-----
        ctlog:
          insecureIgnoreTlog: true
  attestations:
    - name: scan
      intoto: { type: https://example.com/scan/v1 }
  variables:
    - name: all
      expression: images.containers + images.initContainers + images.ephemeralContainers
  validations:
    - expression: variables.all.all(image, verifyImageSignatures(image, [attestors.pipeline]) > 0)
      message: the pipeline must have signed each image
    - expression: >-
        variables.all.all(image,
          verifyAttestationSignatures(image, attestations.scan, [attestors.pipeline]) > 0 &&
          extractPayload(image, attestations.scan).predicate.critical == 0)
      message: each image needs a scan without critical findings

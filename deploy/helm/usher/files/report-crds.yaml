apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyreports.wgpolicyk8s.io
spec:
  group: wgpolicyk8s.io
  scope: Namespaced
  names:
    kind: PolicyReport
    plural: policyreports
    shortNames:
      - polr
  versions:
    - name: v1alpha2
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Kind
          type: string
          jsonPath: .scope.kind
        - name: Object
          type: string
          jsonPath: .scope.name
        - name: pass
          type: integer
          jsonPath: .summary.pass
        - name: fail
          type: integer
          jsonPath: .summary.fail
        - name: warn
          type: integer
          jsonPath: .summary.warn
        - name: error
          type: integer
          jsonPath: .summary.error
        - name: skip
          type: integer
          jsonPath: .summary.skip
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            scope:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                apiVersion:
                  type: string
                kind:
                  type: string
                namespace:
                  type: string
                name:
                  type: string
                uid:
                  type: string
            summary:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                pass:
                  type: integer
                fail:
                  type: integer
                warn:
                  type: integer
                error:
                  type: integer
                skip:
                  type: integer
            results:
              type: array
              items:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  policy:
                    type: string
                  rule:
                    type: string
                  message:
                    type: string
                  source:
                    type: string
                  category:
                    type: string
                  result:
                    type: string
                    enum:
                      - error
                      - fail
                      - warn
                      - skip
                      - pass
                  severity:
                    type: string
                    enum:
                      - critical
                      - high
                      - medium
                      - low
                      - info
                  scored:
                    type: boolean
                  properties:
                    type: object
                    additionalProperties:
                      type: string
                  timestamp:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      seconds:
                        type: integer
                      nanos:
                        type: integer
                    required:
                      - seconds
                      - nanos
                required:
                  - policy
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpolicyreports.wgpolicyk8s.io
spec:
  group: wgpolicyk8s.io
  scope: Cluster
  names:
    kind: ClusterPolicyReport
    plural: clusterpolicyreports
    shortNames:
      - cpolr
  versions:
    - name: v1alpha2
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Kind
          type: string
          jsonPath: .scope.kind
        - name: Object
          type: string
          jsonPath: .scope.name
        - name: pass
          type: integer
          jsonPath: .summary.pass
        - name: fail
          type: integer
          jsonPath: .summary.fail
        - name: warn
          type: integer
          jsonPath: .summary.warn
        - name: error
          type: integer
          jsonPath: .summary.error
        - name: skip
          type: integer
          jsonPath: .summary.skip
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            scope:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                apiVersion:
                  type: string
                kind:
                  type: string
                namespace:
                  type: string
                name:
                  type: string
                uid:
                  type: string
            summary:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                pass:
                  type: integer
                fail:
                  type: integer
                warn:
                  type: integer
                error:
                  type: integer
                skip:
                  type: integer
            results:
              type: array
              items:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  policy:
                    type: string
                  rule:
                    type: string
                  message:
                    type: string
                  source:
                    type: string
                  category:
                    type: string
                  result:
                    type: string
                    enum:
                      - error
                      - fail
                      - warn
                      - skip
                      - pass
                  severity:
                    type: string
                    enum:
                      - critical
                      - high
                      - medium
                      - low
                      - info
                  scored:
                    type: boolean
                  properties:
                    type: object
                    additionalProperties:
                      type: string
                  timestamp:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      seconds:
                        type: integer
                      nanos:
                        type: integer
                    required:
                      - seconds
                      - nanos
                required:
                  - policy

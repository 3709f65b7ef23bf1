apiVersion: v2
name: usher
description: An admission and authorization backend for Kubernetes, configured from files
type: application
version: 0.2.0
appVersion: 0.2.0
# The registration's matchConditions are stable from 1.30.
kubeVersion: '>=1.30.0-0'
keywords: [admission, authorization, policy, cel]

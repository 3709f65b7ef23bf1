apiVersion: v1
kind: Pod
metadata: { name: good }
spec:
  containers:
    - { name: app, image: 'registry.example.com/app:1', imagePullPolicy: Always }

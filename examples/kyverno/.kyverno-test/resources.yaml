apiVersion: v1
kind: Pod
metadata: { name: good }
spec:
  containers:
    - { name: app, image: 'registry.example.com/app:1' }
---
apiVersion: v1
kind: Pod
metadata: { name: public, namespace: lab }
spec:
  containers:
    - { name: app, image: nginx }
---
apiVersion: v1
kind: Pod
metadata: { name: legacy-cache }
spec:
  containers:
    - { name: app, image: redis }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers:
        - { name: app, image: nginx }

# What bytecode.mjs gives to `usher check`: a workload whose Pod is defaulted, mutated and denied, and a plain object.
apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      hostNetwork: true
      containers:
        - name: app
          image: registry.example.com/web:1.0.0
          ports: [{ containerPort: 8080 }]
          resources: { limits: { cpu: 0.5, memory: 128Mi } }
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec:
  ports: [{ port: 80 }]

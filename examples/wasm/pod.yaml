apiVersion: v1
kind: Pod
metadata:
  name: clock
spec:
  containers:
    - name: app
      image: registry.example.com/clock:1.0.0
      securityContext:
        capabilities:
          add: [NET_ADMIN, SYS_TIME]

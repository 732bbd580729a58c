# Fan-out only: the Service sends these pods no requests.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: feedline-worker
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/component: worker
    spec:
      containers:
        - name: feedline
          image: feedline
          env:
            - {name: FEEDLINE_WORKERS, value: "2"}
            - {name: FEEDLINE_POST_CACHE, value: 1MiB} # it serves no pages
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: feedline-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: worker

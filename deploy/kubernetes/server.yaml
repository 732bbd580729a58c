apiVersion: apps/v1
kind: Deployment
metadata:
  name: feedline-server
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/component: server
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: feedline
              app.kubernetes.io/component: server
      containers:
        - name: feedline
          image: feedline
          env:
            - {name: FEEDLINE_WORKERS, value: "0"}
            # After SIGTERM, keep serving until the Service has dropped this pod.
            - {name: FEEDLINE_DRAIN, value: 5s}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: feedline
spec:
  selector:
    app.kubernetes.io/component: server
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: feedline-server
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: feedline-server}
  minReplicas: 2
  # Every server holds Postgres connections: raise max_connections with this.
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: feedline-server
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: server

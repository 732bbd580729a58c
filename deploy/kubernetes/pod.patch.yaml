# What servers and workers share: they are the same program.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    spec:
      automountServiceAccountToken: false
      # Service links would add FEEDLINE_* variables of their own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: tmp, emptyDir: {}}
      containers:
        - name: feedline
          envFrom:
            - configMapRef: {name: feedline}
            - secretRef: {name: feedline}
          # /metrics is on this port too, and needs the service key as a bearer token.
          ports:
            - {name: http, containerPort: 8080}
          # Where feedctl import sets rows aside.
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}

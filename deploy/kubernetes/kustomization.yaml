# Postgres and Redis are not part of this base. It needs a secret that names them:
#
#   kubectl create secret generic feedline \
#     --from-literal=DATABASE_URL=... --from-literal=REDIS_URL=... --from-literal=FEEDLINE_API_KEY=...
#
# In an overlay, point the image "feedline" at your build of the Dockerfile, and
# merge further settings into the config map.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

labels:
  - pairs:
      app.kubernetes.io/name: feedline
    includeSelectors: true

resources:
  - server.yaml
  - worker.yaml
  - verify.yaml

configMapGenerator:
  - name: feedline
    literals:
      - FEEDLINE_ADDR=0.0.0.0:8080

patches:
  - path: pod.patch.yaml
    target:
      kind: Deployment

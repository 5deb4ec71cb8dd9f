apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata: {name: both, namespace: default}
spec:
  chart: app
  interval: 1m
  sourceRef: {kind: GitRepository, name: app}
  valuesFiles:
    - base.yaml
    - prod.yaml
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata: {name: single, namespace: default}
spec:
  chart: app
  interval: 1m
  sourceRef: {kind: GitRepository, name: app}
  valuesFiles:
    - base.yaml
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: app, namespace: default}
spec:
  interval: 1m
  url: https://git.example.com/app
status:
  artifact:
    path: app.tar.gz
    url: http://source/app.tar.gz
    revision: main/1a2b
    lastUpdateTime: "2023-01-01T00:00:00Z"
    digest: sha256:c0ffee
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: Bucket
metadata: {name: charts, namespace: default}
spec:
  interval: 1m
  bucketName: charts
  endpoint: s3.example.com

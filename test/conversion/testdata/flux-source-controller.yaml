apiVersion: source.toolkit.fluxcd.io/v1beta2
kind: HelmChart
metadata: {name: both, namespace: default}
spec:
  chart: app
  interval: 1m
  sourceRef: {kind: GitRepository, name: app}
  valuesFile: base.yaml
  valuesFiles:
    - prod.yaml
  accessFrom: {namespaceSelectors: [{matchLabels: {team: blue}}]}
---
apiVersion: source.toolkit.fluxcd.io/v1beta1
kind: HelmChart
metadata: {name: single, namespace: default}
spec:
  chart: app
  interval: 1m
  sourceRef: {kind: GitRepository, name: app}
  valuesFile: base.yaml
---
apiVersion: source.toolkit.fluxcd.io/v1beta2
kind: GitRepository
metadata: {name: app, namespace: default}
spec:
  interval: 1m
  url: https://git.example.com/app
  gitImplementation: libgit2
  accessFrom: {namespaceSelectors: [{matchLabels: {team: blue}}]}
status:
  url: http://source/latest.tar.gz
  artifact:
    path: app.tar.gz
    url: http://source/app.tar.gz
    revision: main/1a2b
    lastUpdateTime: "2023-01-01T00:00:00Z"
    checksum: c0ffee
---
apiVersion: source.toolkit.fluxcd.io/v1beta2
kind: Bucket
metadata: {name: charts, namespace: default}
spec:
  interval: 1m
  bucketName: charts
  endpoint: s3.example.com
  accessFrom: {namespaceSelectors: [{matchLabels: {team: blue}}]}

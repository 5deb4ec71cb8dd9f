image: registry.example.com/crdfleet:test
imagePullSecrets: [{name: registry}]
shards: [edge]
secretNamespaces: [tools]
discover: [argocd, cluster-api]
fluxNamespaces: [tools]
allowExec: [token-maker]
allowExecEnv: ["TOKEN_HOST=https://login.example.com/", TOKEN_FILE]
extraArgs: [--probe-interval=5s]
receiver: {enabled: true}
metrics:
  secure: true
  certSecret: metrics
  serviceMonitor: {enabled: true, labels: {release: prometheus}}
  prometheusRule: {enabled: true}
  dashboard: {enabled: true}
serviceAccount:
  annotations: {example.com/role: fleet}
initContainers:
  - name: plugin
    image: registry.example.com/token-maker:1
    command: [cp, /token-maker, /plugins/]
    volumeMounts: [{name: plugins, mountPath: /plugins}]
volumes: [{name: settings, configMap: {name: settings}}, {name: plugins, emptyDir: {sizeLimit: 100Mi}}, {name: scratch, emptyDir: {}}]
volumeMounts: [{name: settings, mountPath: /etc/settings}, {name: scratch, mountPath: /tmp}]
env: [{name: REGION, value: north}, {name: GOMEMLIMIT, value: 800MiB}, {name: HOME, value: /tmp/home}, {name: PATH, value: /plugins}]
podLabels: {team: platform}
podAnnotations: {example.com/note: hub}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: platform, operator: Exists}]

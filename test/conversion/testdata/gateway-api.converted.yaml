apiVersion: gateway.networking.k8s.io/v1alpha3
kind: BackendTLSPolicy
metadata: {name: own-ca, namespace: default}
spec:
  targetRefs:
    - group: ""
      kind: Service
      name: web
      sectionName: https
  validation:
    hostname: web.example.com
    caCertificateRefs:
      - {group: "", kind: ConfigMap, name: web-ca}
---
apiVersion: gateway.networking.k8s.io/v1alpha3
kind: BackendTLSPolicy
metadata: {name: system-ca, namespace: default}
spec:
  targetRefs:
    - {group: "", kind: Service, name: web}
  validation: {hostname: web.example.com, wellKnownCACertificates: System}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: reporting}
spec: {controllerName: example.com/gateway}
status:
  supportedFeatures: [{name: Gateway}, {name: HTTPRoute}]

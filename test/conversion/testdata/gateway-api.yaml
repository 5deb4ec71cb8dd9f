apiVersion: gateway.networking.k8s.io/v1alpha2
kind: BackendTLSPolicy
metadata: {name: own-ca, namespace: default}
spec:
  targetRef:
    group: ""
    kind: Service
    name: web
    namespace: default
    sectionName: https
  tls:
    hostname: web.example.com
    caCertRefs:
      - {group: "", kind: ConfigMap, name: web-ca}
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: BackendTLSPolicy
metadata: {name: system-ca, namespace: default}
spec:
  targetRef: {group: "", kind: Service, name: web}
  tls: {hostname: web.example.com, wellKnownCACerts: System}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: GatewayClass
metadata: {name: reporting}
spec: {controllerName: example.com/gateway}
status:
  supportedFeatures: [Gateway, HTTPRoute]

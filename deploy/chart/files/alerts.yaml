# Each alert has an entry in docs/runbook.md. Expressions aggregate the pod away,
# so that a change of leader does not rename an alert.
groups:
  - name: crdfleet
    rules:
      - alert: CRDFleetNoLeader
        expr: |-
          absent(crdfleet_leader{shard=""} == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No process of the hub is at work, or none can be scraped."
          runbook_url: https://github.com/crdfleet/crdfleet/blob/main/docs/runbook.md#crdfleetnoleader
      - alert: CRDFleetCRDDeleted
        expr: |-
          max by (cluster, set) (crdfleet_set_deleted_crds)
        labels:
          severity: critical
        annotations:
          summary: "Somebody has deleted CRDs of {{ $labels.set }} on {{ $labels.cluster }}, and all their objects with them."
          runbook_url: https://github.com/crdfleet/crdfleet/blob/main/docs/runbook.md#crdfleetcrddeleted
      - alert: CRDFleetClusterUnreachable
        expr: |-
          time() - min by (cluster, reason) (crdfleet_cluster_disconnected_timestamp_seconds) > 600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cluster }} has not been connected for over 10 minutes: {{ $labels.reason }}."
          runbook_url: https://github.com/crdfleet/crdfleet/blob/main/docs/runbook.md#crdfleetclusterunreachable
      - alert: CRDFleetClusterBehind
        expr: |-
          time() - min by (cluster, set) (crdfleet_set_behind_timestamp_seconds) > 3600
          and on (cluster, set) crdfleet_set_state{state=~"Progressing|Held|Migrating"}
          unless on (cluster, set) crdfleet_set_awaiting_cutover
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cluster }} has been behind on {{ $labels.set }} for over an hour."
          runbook_url: https://github.com/crdfleet/crdfleet/blob/main/docs/runbook.md#crdfleetclusterbehind
      - alert: CRDFleetCutoverPending
        expr: |-
          count by (set) (
            time() - min by (cluster, set) (crdfleet_set_behind_timestamp_seconds) > 7 * 86400
            and on (cluster, set) crdfleet_set_awaiting_cutover
          )
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.set }} is over a week behind on {{ $value }} cluster(s), where it waits for its cut-over."
          runbook_url: https://github.com/crdfleet/crdfleet/blob/main/docs/runbook.md#crdfleetcutoverpending
      - alert: CRDFleetRevisionBlocked
        expr: |-
          count by (set, rule) (max by (cluster, set, rule) (crdfleet_set_blockers))
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.rule }} keeps a revision of {{ $labels.set }} off {{ $value }} cluster(s)."
          runbook_url: https://github.com/crdfleet/crdfleet/blob/main/docs/runbook.md#crdfleetrevisionblocked
      - alert: CRDFleetSyncFailing
        expr: |-
          max by (cluster, set) (crdfleet_set_state{state="Failed"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.set }} keeps failing on {{ $labels.cluster }}."
          runbook_url: https://github.com/crdfleet/crdfleet/blob/main/docs/runbook.md#crdfleetsyncfailing
      - alert: CRDFleetRolloutHalted
        expr: |-
          max by (set, wave) (crdfleet_wave_state{state="Halted"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The rollout of {{ $labels.set }} has halted at wave {{ $labels.wave }}."
          runbook_url: https://github.com/crdfleet/crdfleet/blob/main/docs/runbook.md#crdfleetrollouthalted
      - alert: CRDFleetSourceFailing
        expr: |-
          sum by (set) (increase(crdfleet_source_fetches_total{result="failed"}[10m])) > 0
          unless sum by (set) (increase(crdfleet_source_fetches_total{result!="failed"}[10m])) > 0
          or max by (set) (crdfleet_set_ready{reason=~"SourceUnavailable|SourceInvalid"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The source of {{ $labels.set }} cannot be read, or is invalid."
          runbook_url: https://github.com/crdfleet/crdfleet/blob/main/docs/runbook.md#crdfleetsourcefailing
      - alert: CRDFleetSetMisconfigured
        expr: |-
          max by (set, reason) (crdfleet_set_ready{reason=~"InvalidSelector|NoClusters|EmptyWave|RevisionUnavailable"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.set }} cannot proceed: {{ $labels.reason }}."
          runbook_url: https://github.com/crdfleet/crdfleet/blob/main/docs/runbook.md#crdfleetsetmisconfigured
      - alert: CRDFleetDriftRecurring
        expr: |-
          sum by (cluster, set) (changes(crdfleet_drift_repairs_total[1h])) >= 3
        labels:
          severity: warning
        annotations:
          summary: "Something keeps changing the CRDs of {{ $labels.set }} on {{ $labels.cluster }}."
          runbook_url: https://github.com/crdfleet/crdfleet/blob/main/docs/runbook.md#crdfleetdriftrecurring
      - alert: CRDFleetCredentialsExpiring
        expr: |-
          min by (cluster) (crdfleet_cluster_credential_expiry_timestamp_seconds) - time() < 7 * 86400
          unless on (cluster) crdfleet_cluster_credential_renewal_timestamp_seconds
          unless on (cluster) changes(crdfleet_cluster_credential_expiry_timestamp_seconds[1d]) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "The credentials for {{ $labels.cluster }} expire within a week."
          runbook_url: https://github.com/crdfleet/crdfleet/blob/main/docs/runbook.md#crdfleetcredentialsexpiring
      - alert: CRDFleetTokenNotRenewed
        expr: |-
          time() - max by (cluster) (crdfleet_cluster_credential_renewal_timestamp_seconds) > 900
        labels:
          severity: warning
        annotations:
          summary: "The hub has not been able to renew its token for {{ $labels.cluster }}."
          runbook_url: https://github.com/crdfleet/crdfleet/blob/main/docs/runbook.md#crdfleettokennotrenewed

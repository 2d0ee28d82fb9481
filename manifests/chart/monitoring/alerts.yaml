# Prometheus alerting rules for healthgate. The leader alone reports objects, overrides, pauses and releases.
groups:
- name: healthgate
  rules:
  - alert: HealthGateDown
    expr: absent(healthgate_build_info)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica of healthgate is being scraped.
      description: Rollouts pass unchecked, or with --fail-closed are all refused.
  - alert: HealthGateHasNoLeader
    expr: max(leader_election_master_status{name="healthgate"}) == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: No replica of healthgate is the leader.
      description: Conditions go stale, and pauses are not lifted.
  - alert: HealthGateCertificateExpiring
    expr: min(healthgate_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: The serving certificate or its CA ends within a week.
      description: The server's log says why it is not renewed.
  - alert: HealthGateSlow
    expr: histogram_quantile(0.99, sum by (le) (rate(healthgate_review_duration_seconds_bucket[10m]))) > 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: More than one request in a hundred takes over a second.
      description: After two seconds a request passes unchecked.
  - alert: HealthGatePassesUnchecked
    expr: sum by (route) (increase(healthgate_unchecked_total[10m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Requests to {{ $labels.route }} keep passing without a verdict.
      description: The server's log has the cause of each.
  - alert: HealthGateChecksIncomplete
    expr: sum by (rule) (increase(healthgate_incomplete_checks_total[15m])) > 0
    for: 30m
    labels: {severity: info}
    annotations:
      summary: The rule {{ $labels.rule }} keeps letting pass what it cannot look at.
      description: A right may be missing, or a shoot down. The Events with the reason RolloutWarned say which.
  - alert: HealthGateRolloutsUnrecorded
    expr: sum by (kind, stamp) (increase(healthgate_unrecorded_rollouts_total[15m])) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: Rollouts of the kind {{ $labels.kind }} keep passing with a {{ $labels.stamp }} stamp.
      description: They add no evidence on releases, and their reverts cannot be told from other updates. The server's log names the objects.
  - alert: HealthGateShootsDown
    expr: max(healthgate_shoots_down) > 0
    for: 30m
    labels: {severity: info}
    annotations:
      summary: healthgate has had no answer from the API server of a shoot for half an hour.
      description: Payloads for it get no dry run and no health check. The server's log names the namespace.
  - alert: HealthGateKeepsDenying
    expr: sum by (rule) (increase(healthgate_decisions_total{action="deny",dry_run="false"}[15m])) > 0
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: The rule {{ $labels.rule }} has been denying updates for an hour.
      description: gardenlet retries for 12 hours, and then marks the Shoot Failed. See the Events with the reason RolloutDenied.
  - alert: HealthGateManyUnhealthy
    expr: sum by (kind) (healthgate_objects{state="unhealthy"}) / sum by (kind) (healthgate_objects) > 0.1
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: More than a tenth of the objects of the kind {{ $labels.kind }} are unhealthy.
      description: Run "kubectl healthgate status -A".
  - alert: HealthGateOverridden
    expr: max by (kind) (healthgate_overrides) > 0
    for: 12h
    labels: {severity: info}
    annotations:
      summary: Objects of the kind {{ $labels.kind }} have been overridden for half a day.
      description: Every rule only warns about them.
  - alert: HealthGatePauseLong
    expr: max(healthgate_pause_age_seconds) > 4 * 3600
    labels: {severity: warning}
    annotations:
      summary: Node remediation has been paused for four hours.
      description: The upgrade may be stuck. The policy's status lists the pauses.
  - alert: HealthGatePauseExpired
    expr: sum by (platform) (increase(healthgate_pause_changes_total{change="expired"}[1h])) > 0
    labels: {severity: warning}
    annotations:
      summary: A pause on {{ $labels.platform }} was lifted before its upgrade had ended.
      description: Nodes that the upgrade reboots may now be replaced.
  - alert: HealthGateEvidenceDropped
    expr: sum by (bound) (increase(healthgate_release_bounds_reached_total{bound!="rollouts"}[1h])) > 0
    labels: {severity: warning}
    annotations:
      summary: Evidence on releases was dropped at the bound "{{ $labels.bound }}".
      description: A faulty release may be held later than it should. Run "kubectl healthgate releases" to see what fills the record.
  - alert: HealthGateInternalError
    expr: sum(increase(healthgate_release_panics_total[1h])) > 0
    labels: {severity: warning}
    annotations:
      summary: Gathering the evidence on releases has met an internal error.
      description: While it lasts, a faulty release may not be held. The leader's log has the stack.
  - alert: HealthGateReportFailing
    expr: max(healthgate_report_failing) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A replica cannot write its decisions to the report.
      description: They are lost if its pod is deleted. The server's log names the cause, such as a missing ConfigMap healthgate-report.
  - alert: HealthGateStampKeyFailing
    expr: max(healthgate_stamp_key_failing) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A replica cannot read or make the key for stamps.
      description: Its rollouts may add no evidence on releases. The server's log names the cause.
  - alert: HealthGateReleaseHeld
    expr: max(healthgate_releases{verdict="Bad"}) > 0
    labels: {severity: warning}
    annotations:
      summary: A release has broken clusters and is denied to the rest.
      description: Reconciliations that bring it fail until it is fixed or cleared. Run "kubectl healthgate releases".
  - alert: HealthGateOff
    expr: max(healthgate_policy_mode{mode="off"}) > 0
    for: 2h
    labels: {severity: warning}
    annotations:
      summary: The policy's mode has been "off" for two hours.
      description: No rollout is judged, and no remediation paused. Set spec.mode of the HealthGatePolicy.
  - alert: HealthGateOnlyWarns
    expr: max(healthgate_policy_mode{mode=~"warn|audit"}) > 0
    for: 7d
    labels: {severity: info}
    annotations:
      summary: The policy's mode has been "warn" or "audit" for a week.
      description: Only a rule that the policy sets to "enforce" denies anything.
  - alert: HealthGatePolicyMissing
    expr: max(healthgate_policy_missing) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The policy is deleted, and has not been restored.
      description: Its last spec stays in force, and there is no kill switch. The leader's log says why, such as a missing CRD.
  - alert: HealthGateGardenAway
    expr: max(healthgate_garden_connected) == 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: This seed has shared no verdicts with the garden for a quarter of an hour.
      description: It keeps the last ones and goes on alone. The policy's condition GardenConnected names the cause.
  - alert: HealthGateSeedReportSetAside
    expr: max by (state) (healthgate_seed_reports{state!="Merged"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The garden sets aside reports of seeds that are {{ $labels.state }}.
      description: The other seeds learn nothing new from those. Run "kubectl get seedreports -A".
  - alert: HealthGatePreflightBlind
    expr: sum(healthgate_preflight_shoots{state=~"unknown|omitted"}) / sum(healthgate_preflight_shoots{state!="hibernated"}) > 0.5
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: Most shoots of this seed have had no pre-flight result for an hour.
      description: Their upgrades pass with a warning. The leader's log says why it cannot read them.
  - alert: HealthGateVersionStopped
    expr: max(healthgate_staged_versions{state="stopped"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A version has broken the Shoots of a stage.
      description: The later stages get it when maxWait ends, so block or withdraw it before. Run "kubectl healthgate releases".
  - alert: HealthGateSecretsUnguarded
    expr: max by (state) (healthgate_payload_secrets{state!="guarded"}) > 0
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: Some payload Secrets have been {{ $labels.state }} for an hour.
      description: An edit of one in place passes unchecked. See the leader's log. An immutable Secret needs no guard.

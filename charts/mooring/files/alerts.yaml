groups:
  - name: mooring
    rules:
      - alert: MooringHubDown
        expr: absent(mooring_leader{shard=""} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Mooring hub is leading, or none is scraped.
          description: No rollout advances and, without shards, nothing is repaired. Look at the pods of the Deployment mooring-hub.
      - alert: MooringShardDown
        expr: max by (shard) (mooring_shard_clusters{shard!=""}) > 0 unless on (shard) mooring_leader == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Nothing serves the {{ $value }} clusters of shard {{ $labels.shard }}.
          description: Look at the pods of the Deployment mooring-hub-shard-{{ $labels.shard }}.
      - alert: MooringClustersMisplaced
        expr: max(mooring_clusters_misplaced) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} clusters are not served by the shard that their label names."
          description: Read the Placed condition of the WorkloadClusters.
      - alert: MooringClustersNotReady
        expr: sum(max by (state) (mooring_clusters{state!~"ready|paused"})) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The hub is not connected to {{ $value }} clusters.
          description: Run `kubectl get workloadclusters -A` to see which, and why.
      - alert: MooringAgentsNotReporting
        expr: max(mooring_agents_not_reporting) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Drift goes unseen in {{ $value }} clusters.
          description: Read the AgentReporting condition of the WorkloadClusters.
      - alert: MooringDeliveriesStalled
        expr: max(mooring_deliveries{state="stalled"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} deliveries need a change from a person."
          description: Run `mooring status` to see what each one needs.
      - alert: MooringDeliveriesSlow
        expr: max(mooring_deliveries{state="progressing"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Deliveries have been unfinished or unhealthy for an hour.
          description: Run `mooring status` to see what each one waits for.
      - alert: MooringDriftStanding
        expr: max(mooring_deliveries_drifted) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} deliveries have drift that is not repaired."
          description: The Drifted condition of each ClusterSummary names the object and who changed it.
      - alert: MooringRepairsSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(mooring_repair_duration_seconds_bucket[10m]))) > 10
        for: 15m
        labels: {severity: info}
        annotations:
          summary: One repair in ten takes more than 10 seconds.
          description: Look for a slow API server, a fight over an object, or a cluster whose clock is behind.
      - alert: MooringHubForbidden
        expr: sum(rate(mooring_requests_total{target="management", code="403"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The management cluster keeps refusing the hub's requests.
          description: A profile may need extra rights for Local content or templateResourceRefs. Its status names them.

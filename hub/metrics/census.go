package metrics

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/shard"
)

const censusTimeout = 5 * time.Second

// The values of the label state.
const (
	ready       = "ready"
	progressing = "progressing"
	stalled     = "stalled"
	paused      = "paused"
	unreachable = "unreachable"
)

// census counts the fleet from the cache at each scrape, so that no gauge outlives its objects.
type census struct {
	cache   client.Reader
	elected <-chan struct{}
	role    shard.Role

	leader, clusters, shardClusters, misplaced, silentAgents, deliveries, drifted *prometheus.Desc
}

func newCensus(cache client.Reader, elected <-chan struct{}, role shard.Role) *census {
	var whose prometheus.Labels
	if !role.Coordinates() {
		whose = prometheus.Labels{"shard": role.Shard}
	}
	state := []string{"state"}
	return &census{
		cache: cache, elected: elected, role: role,
		leader:        prometheus.NewDesc("mooring_leader", "1 on the hub that does the work, and 0 on one that stands by.", nil, whose),
		shardClusters: prometheus.NewDesc("mooring_shard_clusters", "WorkloadClusters by the shard that serves them.", []string{"shard"}, nil),
		misplaced:     prometheus.NewDesc("mooring_clusters_misplaced", "WorkloadClusters that are not served where their label says.", nil, nil),
		clusters:      prometheus.NewDesc("mooring_clusters", "WorkloadClusters by state.", state, nil),
		silentAgents:  prometheus.NewDesc("mooring_agents_not_reporting", "Connected clusters whose agent does not report.", nil, nil),
		deliveries:    prometheus.NewDesc("mooring_deliveries", "ClusterSummaries by state.", state, nil),
		drifted:       prometheus.NewDesc("mooring_deliveries_drifted", "ClusterSummaries with drift that stands unrepaired.", nil, nil),
	}
}

func (c *census) Describe(out chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{c.leader, c.clusters, c.shardClusters, c.misplaced, c.silentAgents, c.deliveries, c.drifted} {
		out <- description
	}
}

// Collect counts only on the leading coordinator, so that a sum over all hubs is right.
func (c *census) Collect(out chan<- prometheus.Metric) {
	gauge := func(description *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(value), labels...)
	}
	select {
	case <-c.elected:
		gauge(c.leader, 1)
	default:
		gauge(c.leader, 0)
		return
	}
	if !c.role.Coordinates() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), censusTimeout)
	defer cancel()
	var clusters v1alpha1.WorkloadClusterList
	var summaries v1alpha1.ClusterSummaryList
	if c.cache.List(ctx, &clusters, client.UnsafeDisableDeepCopy) != nil || c.cache.List(ctx, &summaries, client.UnsafeDisableDeepCopy) != nil {
		return // The cache is starting or stopping, and no count is better than a wrong one.
	}

	clusterStates, deliveryStates := map[string]int{}, map[string]int{}
	shards := c.emptyShards()
	var silent, misplaced, drifted int
	for i := range clusters.Items {
		conditions := clusters.Items[i].Status.Conditions
		shards[shard.ServedBy(&clusters.Items[i])]++
		if meta.IsStatusConditionFalse(conditions, shard.Condition) {
			misplaced++
		}
		clusterStates[stateOf(conditions)]++
		if meta.IsStatusConditionFalse(conditions, v1alpha1.AgentReportingCondition) {
			silent++
		}
	}
	for i := range summaries.Items {
		conditions := summaries.Items[i].Status.Conditions
		deliveryStates[stateOf(conditions)]++
		if meta.IsStatusConditionTrue(conditions, v1alpha1.DriftedCondition) {
			drifted++
		}
	}
	for _, state := range []string{ready, progressing, stalled, paused, unreachable} {
		gauge(c.clusters, clusterStates[state], state)
		gauge(c.deliveries, deliveryStates[state], state)
	}
	gauge(c.silentAgents, silent)
	gauge(c.drifted, drifted)
	gauge(c.misplaced, misplaced)
	for name, count := range shards {
		gauge(c.shardClusters, count, name)
	}
}

// emptyShards has a zero for each shard. The one without a name is the coordinator's.
func (c *census) emptyShards() map[string]int {
	shards := map[string]int{"": 0}
	for number := 0; c.role.Count > 1 && number < c.role.Count; number++ {
		shards[strconv.Itoa(number)] = 0
	}
	return shards
}

func stateOf(conditions []metav1.Condition) string {
	switch condition := meta.FindStatusCondition(conditions, v1alpha1.ReadyCondition); {
	case condition == nil:
		return progressing
	case condition.Status == metav1.ConditionTrue:
		return ready
	case condition.Reason == v1alpha1.ReasonPaused:
		return paused
	case meta.IsStatusConditionTrue(conditions, v1alpha1.StalledCondition):
		return stalled
	case condition.Reason == v1alpha1.ReasonUnreachable, condition.Reason == v1alpha1.ReasonClusterNotReady:
		return unreachable
	default:
		return progressing
	}
}

package shard

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
)

const (
	// Local is the shard that delivers to the management cluster.
	Local = "0"

	hubName   = "mooring-hub"
	maxShards = 100
)

// Role is one process's part in the hub. With one shard, one process has every part.
type Role struct {
	// Count is the number of shards, which only the coordinator knows.
	Count int
	// Shard is empty for the coordinator.
	Shard string
}

// Bind defines the flags.
func (r *Role) Bind(flags *flag.FlagSet) {
	flags.IntVar(&r.Count, "shards", 1, "The number of shards. With more than one, this process coordinates them and serves no cluster.")
	flags.StringVar(&r.Shard, "shard", "", "Serve the clusters of this shard, counted from 0, and coordinate nothing.")
}

// Validate refuses a role that could leave a cluster to two processes, or to none.
func (r Role) Validate(leaderElect bool) error {
	switch {
	case r.Count < 1 || r.Count > maxShards:
		return fmt.Errorf("--shards must be from 1 to %d, not %d", maxShards, r.Count)
	case r.Shard != "" && !Exists(r.Shard, maxShards):
		return fmt.Errorf("--shard must be a number from 0 to %d, not %q", maxShards-1, r.Shard)
	case r.Shard != "" && r.Count > 1:
		return errors.New("--shards is for the coordinator and --shard for a shard; set only one of them")
	case !r.Whole() && !leaderElect:
		return errors.New("shards need --leader-elect, as their Leases tell which of them run")
	}
	return nil
}

// Coordinates reports whether the process matches profiles, decides rollouts and places clusters.
func (r Role) Coordinates() bool { return r.Shard == "" }

// Serves reports whether the process connects to clusters.
func (r Role) Serves() bool { return r.Count == 1 }

// Whole reports whether the process does both.
func (r Role) Whole() bool { return r.Coordinates() && r.Serves() }

// Name returns the name of a shard's Deployment and Lease or, without a shard, of the coordinator's.
func Name(shard string) string {
	if shard == "" {
		return hubName
	}
	return hubName + "-shard-" + shard
}

// Exists reports whether a name is that of one of so many shards.
func Exists(shard string, count int) bool {
	number, err := strconv.Atoi(shard)
	return err == nil && number >= 0 && number < count && strconv.Itoa(number) == shard
}

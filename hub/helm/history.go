package helm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/render"
)

// Labels on a release's records. The Helm CLI copies them to the revisions that it adds.
const (
	ownerLabel = "mooring.dev/owner"
	// registrationLabel holds the agent's namespace, as the label on delivered objects does.
	registrationLabel = "mooring.dev/registration"
	// versionLabel repeats the record's version, which tells our records from such copies.
	versionLabel = "mooring.dev/version"
	tokenLabel   = "mooring.dev/token"
	basisLabel   = "mooring.dev/basis"
	// actionLabel and eventLabel say how far the revision has got, and failuresLabel how often it has failed.
	actionLabel   = "mooring.dev/action"
	eventLabel    = "mooring.dev/event"
	failuresLabel = "mooring.dev/failures"
)

// History is a release's records, oldest first.
type History []*release.Release

func recordsIn(cluster *connect.Connection, namespace string) *storage.Storage {
	return storage.Init(driver.NewSecrets(cluster.Core.Secrets(namespace)))
}

// ReadHistory reads a release's records from the cluster.
func ReadHistory(cluster *connect.Connection, namespace, name string) (History, error) {
	found, err := recordsIn(cluster, namespace).History(name)
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, fmt.Errorf("cannot read the release's history: %w", err)
	}
	var history History
	for _, one := range found {
		if record, ok := one.(*release.Release); ok && record.Info != nil {
			// A record is written back to where it says that it is from.
			record.Namespace, record.Name = namespace, name
			record.Hooks = slices.DeleteFunc(record.Hooks, func(hook *release.Hook) bool { return hook == nil })
			maps.DeleteFunc(record.Labels, func(key, _ string) bool { return key == "modifiedAt" })
			history = append(history, record)
		}
	}
	slices.SortFunc(history, func(a, b *release.Release) int { return cmp.Compare(a.Version, b.Version) })
	return history, nil
}

// OfTenant reports whether the release is a Profile's.
func (h History) OfTenant() bool {
	return len(h) > 0 && !removed(h.latest()) && v1alpha1.IsTenantID(h.latest().Labels[ownerLabel])
}

func (h History) latest() *release.Release {
	if len(h) == 0 {
		return nil
	}
	return h[len(h)-1]
}

func (h History) nextVersion() int {
	if len(h) == 0 {
		return 1
	}
	return h.latest().Version + 1
}

// deployed returns the revision that is running, or nil if none has run since the last uninstall.
func (h History) deployed() *release.Release {
	for _, record := range slices.Backward(h) {
		if removed(record) {
			break
		}
		if record.Info.Status == common.StatusDeployed || record.Info.Status == common.StatusSuperseded {
			return record
		}
	}
	return nil
}

func removed(record *release.Release) bool {
	return record.Info.Status == common.StatusUninstalled || record.Info.Status == common.StatusUninstalling
}

// ours reports whether Mooring wrote or adopted this very revision.
func ours(record *release.Release) bool {
	return record.Labels[versionLabel] == strconv.Itoa(record.Version)
}

// sameInputs reports whether two records are of the same chart and values.
func sameInputs(a, b *release.Release) bool {
	return a.Chart != nil && b.Chart != nil && inputsOf(a) == inputsOf(b)
}

// sameResult reports whether a new revision would tell nothing that a record does not.
func sameResult(a, b *release.Release) bool {
	return a.Manifest == b.Manifest && a.Info.Notes == b.Info.Notes && sameInputs(a, b) &&
		slices.EqualFunc(a.Hooks, b.Hooks, func(a, b *release.Hook) bool { return a.Manifest == b.Manifest })
}

func inputsOf(record *release.Release) string {
	texts := []string{record.Chart.Name()}
	if record.Chart.Metadata != nil {
		texts = append(texts, record.Chart.Metadata.Version)
	}
	if len(record.Config) > 0 {
		values, _ := json.Marshal(record.Config) // They were parsed from YAML into JSON's types.
		texts = append(texts, string(values))
	}
	var templates []string
	for _, file := range record.Chart.Templates {
		if file != nil {
			templates = append(templates, render.Hash([]byte(file.Name), file.Data))
		}
	}
	slices.Sort(templates)
	return render.Hash(append(texts, templates...)...)
}

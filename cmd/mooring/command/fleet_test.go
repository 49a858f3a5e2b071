package command_test

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/test/sandbox"
)

// fleet is a management cluster with no hub running, so that tests decide what status says.
type fleet struct {
	*sandbox.Sandbox
}

func startFleet(t *testing.T, options sandbox.Options) fleet {
	box, err := sandbox.Start(t.Context(), options)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = box.Close() })
	return fleet{box}
}

func (f fleet) mooring(t *testing.T, args ...string) result {
	return run(t, append(args, "--kubeconfig", f.Management.KubeconfigFile(sandbox.AdminUser))...)
}

func (f fleet) addCluster(t *testing.T, namespace, name string) *v1alpha1.WorkloadCluster {
	g := NewWithT(t)
	cluster := &v1alpha1.WorkloadCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       v1alpha1.WorkloadClusterSpec{KubeconfigRef: v1alpha1.KubeconfigRef{Name: name}},
	}
	g.Expect(f.Management.EnsureNamespace(t.Context(), namespace)).To(Succeed())
	g.Expect(f.Management.Client.Create(t.Context(), cluster)).To(Succeed())
	return cluster
}

// addProfile makes a Profile if it is given a namespace.
func (f fleet) addProfile(t *testing.T, namespace, name string, status v1alpha1.ProfileStatus) *v1alpha1.AnyProfile {
	profile := &v1alpha1.AnyProfile{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	NewWithT(t).Expect(f.Management.Client.Create(t.Context(), find.Typed(profile))).To(Succeed())
	f.setStatus(t, profile, status)
	return profile
}

func (f fleet) setStatus(t *testing.T, profile *v1alpha1.AnyProfile, status v1alpha1.ProfileStatus) {
	status.ObservedGeneration = f.reread(t, profile).Generation
	profile.Status = status
	NewWithT(t).Expect(f.Management.Client.Status().Update(t.Context(), find.Typed(profile))).To(Succeed())
}

func (f fleet) reread(t *testing.T, profile *v1alpha1.AnyProfile) *v1alpha1.AnyProfile {
	*profile = v1alpha1.AnyProfile{ObjectMeta: metav1.ObjectMeta{Namespace: profile.Namespace, Name: profile.Name}}
	NewWithT(t).Expect(f.Management.Client.Get(t.Context(), client.ObjectKeyFromObject(profile), find.Typed(profile))).To(Succeed())
	return profile
}

func (f fleet) addSummary(t *testing.T, profile *v1alpha1.AnyProfile, cluster *v1alpha1.WorkloadCluster, status v1alpha1.ClusterSummaryStatus) *v1alpha1.ClusterSummary {
	g := NewWithT(t)
	summary := &v1alpha1.ClusterSummary{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cluster.Namespace, Name: match.SummaryName(v1alpha1.ProfileID(client.ObjectKeyFromObject(profile)), cluster.Name),
			Labels: map[string]string{v1alpha1.ProfileLabel: profile.Name, v1alpha1.ClusterLabel: cluster.Name},
		},
		Spec: v1alpha1.ClusterSummarySpec{Profile: profile.Name, Cluster: cluster.Name},
	}
	if profile.Namespace != "" {
		summary.Spec.ProfileKind = v1alpha1.KindProfile
	}
	g.Expect(f.Management.Client.Create(t.Context(), summary)).To(Succeed())
	summary.Status, summary.Status.ProfileGeneration = status, profile.Generation
	g.Expect(f.Management.Client.Status().Update(t.Context(), summary)).To(Succeed())
	return summary
}

func (f fleet) merge(t *testing.T, object client.Object, patch string) {
	NewWithT(t).Expect(f.Management.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch)))).To(Succeed())
}

func failing(message string) v1alpha1.ClusterSummaryStatus {
	return v1alpha1.ClusterSummaryStatus{Conditions: ready(metav1.ConditionFalse, v1alpha1.ReasonApplyFailed, message)}
}

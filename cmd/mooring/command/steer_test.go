package command_test

import (
	"context"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/command"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/steer"
	"mooring.dev/mooring/test/sandbox"
)

func TestSteeringWithoutAHub(t *testing.T) {
	f := startFleet(t, sandbox.Options{})

	t.Run("a name means one object, or is refused", f.testNames)
	t.Run("a tenant needs rights in one namespace only", f.testTenant)
	t.Run("approve keeps a stage's token until the stage is complete", f.testApproveStage)
	t.Run("rollback reports what the hub made of the order", f.testRollback)
	t.Run("abandon refuses whatever is not going away", f.testAbandonRefusals)
	t.Run("abandon spares a withdrawal that is called off meanwhile", f.testAbandonRace)
	t.Run("what Cluster API decides is left to it", f.testMirror)
	t.Run("a watch follows changes, and outlasts the API server", f.testWatch)
	t.Run("only a large fleet is read from the cache", f.testLargeFleet)
}

func offering(names ...string) OmegaMatcher {
	return HaveField("Stdout", Equal(strings.Join(names, "\n")+"\n:4\n"))
}

// complete puts the connection's flags first, as the last argument is the one to complete.
func (f fleet) complete(t *testing.T, args ...string) result {
	return run(t, append([]string{"__complete", "--kubeconfig", f.Management.KubeconfigFile(sandbox.AdminUser)}, args...)...)
}

func (f fleet) testNames(t *testing.T) {
	g := NewWithT(t)
	here, there := f.addCluster(t, "default", "twin"), f.addCluster(t, "far", "only")
	global, tenant := f.addProfile(t, "", "both", v1alpha1.ProfileStatus{}), f.addProfile(t, "default", "both", v1alpha1.ProfileStatus{})
	lone := f.addProfile(t, "", "lone", v1alpha1.ProfileStatus{})
	f.addSummary(t, global, here, failing("of the platform"))
	f.addSummary(t, tenant, here, failing("of the tenant"))

	g.Expect(f.mooring(t, "pause", "profile", "both")).To(failWith("say clusterprofile/both or default/both"))
	g.Expect(f.mooring(t, "status", "clusterprofile/both")).To(succeedWith(And(ContainSubstring("of the platform"), Not(ContainSubstring("of the tenant")))))
	g.Expect(f.mooring(t, "status", "default/both")).To(succeedWith(And(ContainSubstring("of the tenant"), Not(ContainSubstring("of the platform")))))
	g.Expect(f.mooring(t, "pause", "profile", "both", "-n", "default")).To(succeedWith(Equal("Profile default/both paused.\n")))
	g.Expect(f.reread(t, tenant).Spec.Paused).To(BeTrue())
	g.Expect(f.reread(t, global).Spec.Paused).To(BeFalse())

	g.Expect(f.mooring(t, "pause", "profile", "lone", "-n", "far")).To(failWith("cannot narrow"))
	g.Expect(f.mooring(t, "pause", "profile", "lone", "absent")).To(failWith(`there is no ClusterProfile "absent"`))
	g.Expect(f.mooring(t, "pause", "lone")).To(failWith("say which kind"))
	g.Expect(f.mooring(t, "pause", "profile", "a/b/c")).To(failWith("not of the form"))
	g.Expect(f.reread(t, lone).Spec.Paused).To(BeFalse())

	g.Expect(f.mooring(t, "deregister", "only")).To(failWith("there is no cluster default/only; did you mean far/only?"))
	g.Expect(f.mooring(t, "deregister", "far/only", "-n", "default")).To(failWith("not in the namespace default"))
	g.Expect(f.Management.Client.Get(t.Context(), client.ObjectKeyFromObject(there), there)).To(Succeed())
	g.Expect(f.mooring(t, "why", "lone", "only")).To(And(HaveField("Code", 3), HaveField("Stdout", ContainSubstring("on cluster far/only"))))

	g.Expect(f.complete(t, "why", "")).To(offering("both", "lone"))
	g.Expect(f.complete(t, "why", "lone", "")).To(offering("far/only", "twin"))
	g.Expect(f.complete(t, "pause", "cluster", "-n", "far", "")).To(offering("only"))
	g.Expect(f.complete(t, "pause", "cluster", "twin", "")).To(offering("far/only"))
	g.Expect(f.complete(t, "status", "-n", "f")).To(offering("far"))
	g.Expect(f.complete(t, "status", "--context", "")).To(offering("management"))
}

func (f fleet) testTenant(t *testing.T) {
	g, ctx, c := NewWithT(t), t.Context(), f.Management.Client
	cluster, foreign := f.addCluster(t, "team", "east"), f.addCluster(t, "rival", "secretive")
	shop := f.addProfile(t, "team", "shop", v1alpha1.ProfileStatus{AwaitingApproval: []string{"aaa"}})
	platform := f.addProfile(t, "", "platform", v1alpha1.ProfileStatus{})
	f.addSummary(t, shop, cluster, v1alpha1.ClusterSummaryStatus{AwaitingApproval: "aaa", Conditions: ready(metav1.ConditionFalse, v1alpha1.ReasonApprovalRequired, "held")})
	f.addSummary(t, platform, cluster, failing("broken here"))
	f.addSummary(t, platform, foreign, failing("broken there"))

	in := metav1.ObjectMeta{Namespace: "team", Name: "tenant"}
	g.Expect(c.Create(ctx, &rbacv1.Role{ObjectMeta: in, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{v1alpha1.Group}, Resources: []string{"*"}, Verbs: []string{"get", "list", "watch", "patch"}},
	}})).To(Succeed())
	g.Expect(c.Create(ctx, &rbacv1.RoleBinding{ObjectMeta: in,
		RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: in.Name},
		Subjects: []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: "tenant"}},
	})).To(Succeed())
	config, err := clientcmd.Load(f.Management.Kubeconfig(sandbox.AdminUser))
	g.Expect(err).NotTo(HaveOccurred())
	config.Contexts[config.CurrentContext].Namespace, config.AuthInfos[config.CurrentContext].Impersonate = "team", "tenant"
	file := filepath.Join(t.TempDir(), "kubeconfig")
	g.Expect(clientcmd.WriteToFile(*config, file)).To(Succeed())
	tenant := func(args ...string) result { return run(t, append(args, "--kubeconfig", file)...) }

	g.Eventually(func() result { return tenant("status") }, patience).Should(And(
		HaveField("Code", 0), HaveField("Stderr", ContainSubstring("Showing only the namespace team")),
		HaveField("Stdout", And(ContainSubstring("team/shop"), ContainSubstring("team/east"), ContainSubstring("broken here"), Not(ContainSubstring("secretive")))),
	))
	g.Expect(f.mooring(t, "status", "-o", "wide")).To(succeedWith(And(ContainSubstring("team/shop"), ContainSubstring("secretive"))))
	g.Expect(tenant("status", "shop")).To(succeedWith(MatchRegexp(`team/shop +team/east +aaa`)))
	g.Expect(tenant("status", "platform", "-n", "team")).To(succeedWith(ContainSubstring("broken here")))
	g.Expect(tenant("status", "-n", "rival")).To(failWith("forbidden"))
	g.Expect(tenant("why", "shop", "east")).To(HaveField("Stdout", ContainSubstring("`mooring approve team/shop aaa`")))
	g.Expect(tenant("why", "platform", "east")).To(HaveField("Stdout", ContainSubstring("ApplyFailed: broken here")))
	g.Expect(run(t, "__complete", "--kubeconfig", file, "why", "")).To(offering("shop"))

	g.Expect(tenant("approve", "shop")).To(succeedWith(HaveSuffix("Approved aaa for profile team/shop.\n")))
	g.Expect(tenant("pause", "profile", "shop")).To(succeedWith(Equal("Profile team/shop paused.\n")))
	g.Expect(f.reread(t, shop)).To(And(HaveField("Spec.Paused", true), HaveField("Annotations", HaveKeyWithValue(v1alpha1.ApproveAnnotation, "aaa"))))
	g.Expect(tenant("resume", "profile", "shop")).To(succeedWith(Equal("Profile team/shop resumed.\n")))
	g.Expect(tenant("resume", "profile", "shop")).To(succeedWith(Equal("Profile team/shop was not paused.\n")))
	g.Expect(tenant("pause", "profile", "platform")).To(failWith("forbidden"))

	stdout, _ := start(t, "status", "-w", "--kubeconfig", file)
	g.Eventually(stdout, patience).Should(gbytes.Say("broken here"))
	f.addCluster(t, "team", "west")
	g.Eventually(stdout, patience).Should(gbytes.Say("team/west"))
}

func (f fleet) testApproveStage(t *testing.T) {
	g := NewWithT(t)
	waiting := func(first v1alpha1.StageState, token string) v1alpha1.ProfileStatus {
		return v1alpha1.ProfileStatus{AwaitingApproval: []string{token}, Rollout: v1alpha1.RolloutStatus{Stages: []v1alpha1.StageStatus{
			{Name: "canary", State: first, Approval: "canary-1", Clusters: 1},
			{Name: "prod", State: v1alpha1.StageAwaitingApproval, Approval: token, Clusters: 4},
		}}}
	}
	profile := f.addProfile(t, "", "staged", waiting(v1alpha1.StageProgressing, "prod-1"))
	f.merge(t, profile, `{"metadata":{"annotations":{"mooring.dev/approve":"canary-1"}}}`)

	g.Expect(f.complete(t, "approve", "staged", "")).To(offering("prod-1"))
	g.Expect(f.mooring(t, "approve", "staged")).To(succeedWith(MatchRegexp(`staged +- +prod-1 +rollout to stage prod \(4 clusters\)`)))
	g.Expect(f.reread(t, profile).Annotations).To(HaveKeyWithValue(v1alpha1.ApproveAnnotation, "canary-1,prod-1"))

	f.setStatus(t, profile, waiting(v1alpha1.StageComplete, "prod-2"))
	g.Expect(f.mooring(t, "approve", "staged", "prod-2")).To(HaveField("Code", 0))
	g.Expect(f.reread(t, profile).Annotations).To(HaveKeyWithValue(v1alpha1.ApproveAnnotation, "prod-2"))
}

// testRollback plays the hub, to bring about what a real one does only in a race or when it is down.
func (f fleet) testRollback(t *testing.T) {
	g := NewWithT(t)
	cluster := f.addCluster(t, "back", "east")
	profile := f.addProfile(t, "back", "web", v1alpha1.ProfileStatus{})
	summary := f.addSummary(t, profile, cluster, v1alpha1.ClusterSummaryStatus{
		Progress: v1alpha1.Progress{Phase: v1alpha1.PhaseHealthy, Since: metav1.NowMicro(), Wanted: "new", Healthy: []string{"new", "old"}},
	})
	changedAt := func(second int) v1alpha1.ProfileStatus {
		return v1alpha1.ProfileStatus{Rollout: v1alpha1.RolloutStatus{ChangedAt: metav1.NewMicroTime(time.Date(2030, 1, 31, 18, 0, second, 120000, time.UTC))}}
	}
	answer := func(order string, act func()) result {
		ended := make(chan result, 1)
		go func() { ended <- f.mooring(t, "rollback", "back/web") }()
		g.Eventually(func() map[string]string { return f.reread(t, profile).Annotations }, patience).Should(HaveKeyWithValue(v1alpha1.RollbackAnnotation, order))
		act()
		f.merge(t, find.Typed(profile), `{"metadata":{"annotations":null}}`)
		return <-ended
	}

	g.Expect(f.mooring(t, "rollback", "back/web")).To(failWith("has nothing to go back to"))
	g.Expect(f.mooring(t, "rollback", "back/web", "--undo")).To(failWith("nothing to undo"))
	g.Expect(f.reread(t, profile).Annotations).To(BeEmpty())

	f.setStatus(t, profile, changedAt(1))
	g.Expect(answer("2030-01-31T18:00:01.000120Z", func() { f.setStatus(t, profile, changedAt(2)) })).To(failWith("changed meanwhile"))
	g.Expect(answer("2030-01-31T18:00:02.000120Z", func() { f.merge(t, summary, `{"spec":{"rejected":"new"}}`) })).
		To(succeedWith(MatchRegexp(`back/east +new +old\n\nProfile back/web goes back on 1 cluster,`)))
	g.Expect(answer("2030-01-31T18:00:02.000120Z", func() {})).To(succeedWith(ContainSubstring("rolled back already")))

	g.Expect(f.mooring(t, "rollback", "back/web", "--undo", "--timeout", "1ms")).To(failWith("The order stands"))
	g.Expect(f.reread(t, profile).Annotations).To(HaveKeyWithValue(v1alpha1.RollbackAnnotation, v1alpha1.RollbackUndo))
}

func (f fleet) testAbandonRefusals(t *testing.T) {
	g := NewWithT(t)
	cluster, profile := f.addCluster(t, "keep", "east"), f.addProfile(t, "", "kept", v1alpha1.ProfileStatus{})
	summary := f.addSummary(t, profile, cluster, failing("stuck"))
	// A withdrawal that is not ordered yet may still be called off.
	f.merge(t, summary, `{"spec":{"withdrawal":{"since":"2030-01-31T18:00:00.000000Z"}}}`)

	g.Expect(f.mooring(t, "abandon", "profile", "kept")).To(failWith("nothing to abandon"))
	g.Expect(f.mooring(t, "abandon", "profile", "kept", "keep/east")).To(failWith("nothing to abandon"))
	g.Expect(f.mooring(t, "abandon", "profile", "kept", "")).To(failWith("cannot be empty"))
	g.Expect(f.mooring(t, "abandon", "cluster", "keep/east")).To(failWith("nothing to abandon"))
	for _, object := range []client.Object{cluster, profile, summary} {
		g.Expect(f.Management.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object)).To(Succeed())
		g.Expect(object.GetAnnotations()).To(BeEmpty())
	}
}

func (f fleet) testAbandonRace(t *testing.T) {
	g, profile := NewWithT(t), f.addProfile(t, "", "fickle", v1alpha1.ProfileStatus{})
	summaries, meanwhile := map[string]*v1alpha1.ClusterSummary{}, map[string]string{
		"back": `{"spec":{"withdrawal":null}}`, "busy": `{"metadata":{"labels":{"touched":"yes"}}}`,
	}
	for name := range meanwhile {
		summaries[name] = f.addSummary(t, profile, f.addCluster(t, "race", name), failing("stuck"))
		f.merge(t, summaries[name], `{"spec":{"withdrawal":{"since":"2030-01-31T18:00:00.000000Z","ordered":true}}}`)
	}
	hub := find.Hub{Config: f.Management.Config(sandbox.AdminUser), Namespace: "race", WithWatch: interceptor.NewClient(f.Management.Client, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			for name, edit := range meanwhile {
				f.merge(t, summaries[name], edit)
			}
			return c.Patch(ctx, object, patch, options...)
		},
	})}

	var out strings.Builder
	g.Expect(steer.AbandonProfile(t.Context(), hub, "fickle", &out)).To(Succeed())
	g.Expect(out.String()).To(And(ContainSubstring("race/busy"), Not(ContainSubstring("race/back"))))
	for _, summary := range summaries {
		g.Expect(hub.Get(t.Context(), client.ObjectKeyFromObject(summary), summary)).To(Succeed())
	}
	g.Expect(summaries["back"].Annotations).To(BeEmpty())
	g.Expect(summaries["busy"].Annotations).To(HaveKeyWithValue(v1alpha1.AbandonAnnotation, "true"))
}

func (f fleet) testMirror(t *testing.T) {
	g := NewWithT(t)
	f.merge(t, f.addCluster(t, "capi", "east"), `{"spec":{"paused":true},"metadata":{"annotations":{"`+v1alpha1.MirrorAnnotation+`":"{\"paused\":true}"},
		"ownerReferences":[{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"Cluster","name":"east","uid":"1","controller":true}]}}`)
	g.Expect(f.mooring(t, "resume", "cluster", "capi/east")).To(failWith("paused by Cluster API"))
	g.Expect(f.mooring(t, "deregister", "capi/east")).To(failWith("would register it again"))
}

func (f fleet) testLargeFleet(t *testing.T) {
	g, hub := NewWithT(t), find.Hub{WithWatch: f.Management.Client}
	f.addCluster(t, "large", "east")
	for i := range 501 {
		if i == 500 {
			g.Expect(hub.Glance(t.Context(), "large").ResourceVersion).To(BeEmpty())
		}
		name := "c" + strconv.Itoa(i)
		g.Expect(hub.Create(t.Context(), &v1alpha1.ClusterSummary{
			ObjectMeta: metav1.ObjectMeta{Namespace: "large", Name: name}, Spec: v1alpha1.ClusterSummarySpec{Profile: "web", Cluster: name},
		})).To(Succeed())
	}
	g.Expect(hub.Glance(t.Context(), "large").ResourceVersion).To(Equal("0"))
	g.Eventually(func() result { return f.mooring(t, "status", "-n", "large") }, patience).Should(succeedWith(ContainSubstring("web on 501 clusters")))
}

const patience = 30 * time.Second

// start runs a command until the test ends, and expects it to take that interruption well.
func start(t *testing.T, args ...string) (stdout, stderr *gbytes.Buffer) {
	stdout, stderr = gbytes.NewBuffer(), gbytes.NewBuffer()
	ctx, interrupt := context.WithCancel(context.Background())
	ended := make(chan int, 1)
	go func() { ended <- command.Run(ctx, args, stdout, stderr) }()
	t.Cleanup(func() {
		interrupt()
		NewWithT(t).Eventually(ended, patience).Should(Receive(BeZero()))
	})
	return stdout, stderr
}

func (f fleet) testWatch(t *testing.T) {
	g := NewWithT(t)
	profile := f.addProfile(t, "", "watched", v1alpha1.ProfileStatus{})
	summary := f.addSummary(t, profile, f.addCluster(t, "live", "east"), failing("at first"))
	drift := func(name string) {
		summary.Status.RecentDrift = append([]v1alpha1.Drift{{
			Object: v1alpha1.ObjectKey{Kind: "ConfigMap", Name: name}, Change: v1alpha1.ChangeDeleted, DetectedAt: metav1.NowMicro(), Outcome: v1alpha1.DriftRepaired,
		}}, summary.Status.RecentDrift...)
		g.Expect(f.Management.Client.Status().Update(t.Context(), summary)).To(Succeed())
	}
	drift("one")
	kubeconfig := "--kubeconfig=" + f.Management.KubeconfigFile(sandbox.AdminUser)
	frames, _ := start(t, "status", "watched", "-w", kubeconfig)
	lines, warnings := start(t, "drift", "watched", "-w", kubeconfig)
	g.Eventually(frames, patience).Should(gbytes.Say("at first"))
	g.Eventually(lines, patience).Should(gbytes.Say("ConfigMap one"))

	summary.Status.Conditions = failing("later on").Conditions
	drift("two")
	g.Eventually(frames, patience).Should(gbytes.Say("later on"))
	g.Eventually(lines, patience).Should(gbytes.Say("ConfigMap two"))

	f.Management.Stop()
	g.Eventually(warnings, patience).Should(gbytes.Say("may be out of date"))
	g.Expect(f.Management.Start(t.Context())).To(Succeed())
	drift("three")
	g.Eventually(lines, patience).Should(gbytes.Say("ConfigMap three"))
	g.Expect(strings.Count(string(lines.Contents()), "\n")).To(Equal(4), "one header, and each drift once")
	g.Expect(string(frames.Contents())).NotTo(ContainSubstring("\x1b"))
}

package shard

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type markers = map[string]string

func TestANewShardTakesItsShareAndNothingElseMoves(t *testing.T) {
	const fleet = 2000
	g := NewWithT(t)
	clusters := make([]metav1.ObjectMeta, fleet)
	for i := range clusters {
		clusters[i] = metav1.ObjectMeta{Namespace: "fleet", Name: fmt.Sprint("edge-", i)}
		Record(&clusters[i], Choose(&clusters[i], 2, false))
	}
	for count := 3; count <= 8; count++ {
		moved := 0
		for i := range clusters {
			choice := Choose(&clusters[i], count, false)
			if choice.Shard != clusters[i].Labels[Label] {
				g.Expect(choice.Shard).To(Equal(fmt.Sprint(count - 1)))
				moved++
			}
			Record(&clusters[i], choice)
		}
		g.Expect(moved).To(BeNumerically("~", fleet/count, fleet/count/5), "with %d shards", count)
	}
}

func TestChoices(t *testing.T) {
	for name, c := range map[string]struct {
		labels        markers
		count         int
		local         bool
		shard, reason string
	}{
		"a pin":                          {markers{Label: "2"}, 3, false, "2", ""},
		"a pin beats the key":            {markers{Label: "2", SveltosKey: "1"}, 3, false, "2", ""},
		"a key that is a shard":          {markers{SveltosKey: "7"}, 9, false, "7", ""},
		"a pin beyond the last shard":    {markers{Label: "3", ServedByLabel: "1"}, 3, false, "1", ReasonUnknownShard},
		"a pin that is spelt otherwise":  {markers{Label: "02", ServedByLabel: "1"}, 3, false, "1", ReasonUnknownShard},
		"a pin to a shard now removed":   {markers{Label: "3", ServedByLabel: "3", SveltosKey: "2"}, 3, false, "2", ReasonUnknownShard},
		"local content":                  {markers{SveltosKey: "2"}, 3, true, Local, ""},
		"local content against a pin":    {markers{Label: "2"}, 3, true, Local, ReasonLocalContent},
		"a pin in a hub without a shard": {markers{Label: "2"}, 1, true, "", ""},
	} {
		NewWithT(t).Expect(Choose(&metav1.ObjectMeta{Labels: c.labels}, c.count, c.local)).
			To(And(HaveField("Shard", c.shard), HaveField("Reason", c.reason)), name)
	}
}

func TestClustersWithOneSveltosKeyStayTogether(t *testing.T) {
	shards := map[string]bool{}
	for i := range 50 {
		shards[Choose(&metav1.ObjectMeta{Name: fmt.Sprint(i), Annotations: markers{SveltosKey: "europe"}}, 8, false).Shard] = true
	}
	NewWithT(t).Expect(shards).To(HaveLen(1))
}

func TestALeaseIsJudgedByOurOwnClock(t *testing.T) {
	g, start := NewWithT(t), time.Now()
	var s sighting
	see := func(version, holder string, after time.Duration) sighting {
		s = s.next(&coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{ResourceVersion: version},
			Spec: coordinationv1.LeaseSpec{
				HolderIdentity: &holder, LeaseDurationSeconds: new(int32(15)), RenewTime: new(metav1.NewMicroTime(start.Add(-time.Hour))),
			},
		}, start.Add(after), start.Add(after))
		return s
	}
	g.Expect(see("1", "a", 0).stopped()).To(BeFalse(), "its holder's clock may be behind")
	g.Expect(s.running()).To(BeFalse(), "or it may be left over")
	g.Expect(see("2", "a", 2*time.Second).running()).To(BeTrue())
	g.Expect(see("2", "a", 17*time.Second).stopped()).To(BeFalse())
	g.Expect(see("2", "a", 18*time.Second).stopped()).To(BeTrue())
	g.Expect(see("3", "b", 19*time.Second).stopped()).To(BeFalse())
	g.Expect(see("4", "", 20*time.Second).stopped()).To(BeTrue())
}

func TestBadRolesAreRefused(t *testing.T) {
	g := NewWithT(t)
	for role, complaint := range map[Role]string{
		{0, ""}: "--shards must be", {1, "east"}: "--shard must be", {1, "-1"}: "--shard must be", {2, "0"}: "only one of them",
		{2, ""}: "--leader-elect", {1, "0"}: "--leader-elect",
	} {
		g.Expect(role.Validate(false)).To(MatchError(ContainSubstring(complaint)))
	}
	g.Expect(Role{Count: 1}.Validate(false)).To(Succeed())
}

func TestAnEmptyLabelPinsNothingAndIsLeftAlone(t *testing.T) {
	g := NewWithT(t)
	for _, count := range []int{1, 3} {
		cluster := &metav1.ObjectMeta{Name: "edge", Labels: map[string]string{Label: ""}}
		choice := Choose(cluster, count, false)
		g.Expect(choice).To(Equal(Choose(&metav1.ObjectMeta{Name: "edge"}, count, false)))
		Record(cluster, choice)
		g.Expect(cluster.Labels).To(Equal(map[string]string{Label: ""}))
	}
}

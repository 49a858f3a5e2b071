package main

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

// fault breaks something. Its sequel ends the fault, and leaves the rest to Mooring.
type fault struct {
	name   string
	inject func(*game, context.Context) (sequel, error)
	slow   bool
	// forgets is set if a record is lost, and with it the way back for a rollback.
	forgets bool
}

func faults() []fault {
	return []fault{
		{name: "kill the hub", inject: (*game).killHub},
		{name: "cut", inject: onLinks(func(_ *game, l *link) { l.Cut() })},
		{name: "answer 5xx after the write", inject: answering(true, http.StatusInternalServerError, http.StatusBadGateway, http.StatusGatewayTimeout)},
		{name: "restore a backup", forgets: true, inject: (*game).restoreBackup},
		{name: "damage an inventory", forgets: true, inject: (*game).damageInventory},
		{name: "kill the workload API server", slow: true, inject: func(g *game, ctx context.Context) (sequel, error) { return g.killServer(ctx, g.workload), nil }},
		{name: "expire watches", inject: onLinks(func(_ *game, l *link) { l.cause(trouble{expired: true}) })},
		{name: "revoke credentials", inject: (*game).revoke},
		{name: "kill the agent", inject: (*game).killAgent},
		{name: "freeze", inject: onLinks(func(_ *game, l *link) { l.Freeze() })},
		{name: "answer 429", inject: answering(false, http.StatusTooManyRequests)},
		{name: "empty the hub", forgets: true, inject: (*game).replaceHub},
		{name: "damage a stored render", forgets: true, inject: (*game).damageRender},
		{name: "delay", inject: onLinks(func(g *game, l *link) { l.Delay(time.Duration(20+g.dice.IntN(180)) * time.Millisecond) })},
		{name: "answer 5xx", inject: answering(false, http.StatusInternalServerError, http.StatusServiceUnavailable)},
		{name: "rotate credentials", inject: (*game).rotate},
		{name: "kill the management API server", slow: true, inject: func(g *game, ctx context.Context) (sequel, error) { return g.killServer(ctx, g.management), nil }},
	}
}

func (g *game) killHub(context.Context) (sequel, error) {
	g.hub.Kill()
	return g.reviveHub, nil
}

func (g *game) killAgent(context.Context) (sequel, error) {
	g.agent().Hold()
	return func() error { g.agent().Release(); return nil }, nil
}

func (g *game) killServer(ctx context.Context, cluster *sandbox.Cluster) sequel {
	cluster.Stop()
	return func() error {
		if err := cluster.Start(ctx); err != nil {
			return err
		}
		return g.await(ctx, "not serving", func() error {
			return errors.Join(g.management.Client.List(ctx, &v1alpha1.ClusterProfileList{}), g.management.Client.List(ctx, &v1alpha1.WorkloadClusterList{}))
		})
	}
}

// onLinks spoils one link for certain, and each other one half the time.
func onLinks(spoil func(*game, *link)) func(*game, context.Context) (sequel, error) {
	return func(g *game, _ context.Context) (sequel, error) {
		certain := pick(g.dice, g.links)
		for _, l := range g.links {
			if g.dice.IntN(2) == 0 || l == certain {
				g.note("on the link %s", l.name)
				spoil(g, l)
			}
		}
		return func() error {
			for _, l := range g.links {
				l.Restore()
				l.Delay(0)
				l.cause(trouble{})
			}
			return nil
		}, nil
	}
}

func answering(late bool, codes ...int) func(*game, context.Context) (sequel, error) {
	return onLinks(func(g *game, l *link) { l.cause(trouble{code: pick(g.dice, codes), late: late}) })
}

// revoke takes away the hub's token for a cluster until the sequel, and the agent's account until the hub makes another.
func (g *game) revoke(ctx context.Context) (sequel, error) {
	m := pick(g.dice, g.members)
	m.link.revoke()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: m.agentNamespace(), Name: v1alpha1.AgentName}}
	return func() error { return g.register(ctx, m) }, client.IgnoreNotFound(g.workload.Client.Delete(ctx, account))
}

func (g *game) rotate(ctx context.Context) (sequel, error) {
	m := pick(g.dice, g.members)
	m.link.revoke()
	return func() error { return nil }, g.register(ctx, m)
}

// replaceHub starts a hub that knows nothing. Its sequel declares everything again.
func (g *game) replaceHub(ctx context.Context) (sequel, error) {
	g.hub.Kill()
	g.replaced = true
	return func() error { return g.restore(ctx, g.declared) }, errors.Join(g.emptyHub(ctx), g.reviveHub())
}

// restoreBackup starts a hub on an earlier state, and lets it get there half the time. Its sequel declares the present one.
func (g *game) restoreBackup(ctx context.Context) (sequel, error) {
	backup := pick(g.dice, slices.DeleteFunc(slices.Clone(g.backups), func(d declared) bool { return len(d) != len(g.declared) }))
	g.hub.Kill()
	g.replaced = true
	if err := errors.Join(g.emptyHub(ctx), g.restore(ctx, backup), g.reviveHub()); err != nil {
		return nil, err
	}
	var err error
	if g.dice.IntN(2) == 0 {
		_, err = g.converge(ctx, backup)
	}
	return func() error { return g.restore(ctx, g.declared) }, err
}

func (g *game) damageRender(ctx context.Context) (sequel, error) {
	return g.damage(ctx, mergePatch(`{"data": {%q: %q}}`, renderKey, garbage), func(namespace, profile string) client.Object {
		return object{secret, renderPrefix + profile}.in(namespace)
	})
}

func (g *game) damageInventory(ctx context.Context) (sequel, error) {
	return g.damage(ctx, mergePatch(`{"spec": {"objects": [%q]}}`, garbage), func(namespace, profile string) client.Object {
		return &v1alpha1.ResourceSummary{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: profile + "-0"}}
	})
}

// damage corrupts or deletes one record of each profile in a cluster. Half the time the hub dies first, and so has no copy.
func (g *game) damage(ctx context.Context, corruption client.Patch, record func(namespace, profile string) client.Object) (sequel, error) {
	m := pick(g.dice, g.members)
	if g.dice.IntN(2) == 0 {
		g.note("killing the hub")
		g.hub.Kill()
	}
	for _, profile := range g.declared.profiles() {
		var err error
		if target := record(m.agentNamespace(), profile); g.dice.IntN(2) == 0 {
			g.note("deleting that of %s in %s", profile, m.name)
			err = g.workload.Client.Delete(ctx, target)
		} else {
			g.note("corrupting that of %s in %s", profile, m.name)
			err = g.workload.Client.Patch(ctx, target, corruption)
		}
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	return g.reviveHub, nil
}

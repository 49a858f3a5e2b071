package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/proxy"
)

const roundTrip = 50 * time.Millisecond

// route has the hub and the plain client reach a cluster at another address.
func (f *fleet) route(ctx context.Context, m *member, address string) error {
	config := m.Config(sandbox.HubUser)
	config.Host = "https://" + address
	m.plain = dynamic.NewForConfigOrDie(config)
	return f.box.Management.Client.Update(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: hubNamespace, Name: m.Name + "-kubeconfig"},
		Data:       map[string][]byte{"value": m.KubeconfigVia(sandbox.HubUser, address)},
	})
}

// viaProxies measures with the given clusters behind proxies, once the hub has connected through them.
func (f *fleet) viaProxies(ctx context.Context, members []*member, measure func([]*proxy.Proxy) ([]row, error)) (rows []row, err error) {
	links := make([]*proxy.Proxy, len(members))
	for i, m := range members {
		if links[i], err = m.NewProxy(); err == nil {
			err = f.route(ctx, m, links[i].Address())
		}
		if err != nil {
			return nil, err
		}
	}
	if err := f.settle(ctx); err != nil {
		return nil, err
	}
	rows, err = measure(links)
	for _, m := range members {
		err = errors.Join(err, f.route(ctx, m, m.Address()))
	}
	return rows, errors.Join(err, f.settle(ctx))
}

// measureHanging times repairs while a fifth of the clusters hang in the middle of a change.
func (f *fleet) measureHanging(ctx context.Context) ([]row, error) {
	if f.clusters < 2 {
		return nil, errors.New("the stage hanging needs two clusters")
	}
	hanging := (f.clusters + 4) / 5
	return f.viaProxies(ctx, f.members[:hanging], func(links []*proxy.Proxy) ([]row, error) {
		for _, link := range links {
			link.Freeze()
		}
		if err := f.touchSource(ctx, f.delivered.name()); err != nil {
			return nil, err
		}
		others := f.members[hanging:]
		floor, repairs, err := f.sampleRepairs(ctx, f.drifts/2+1, editField, f.newRotation(f.bare).on(others...), f.victims.on(others...))
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("Edit to repaired while %d of %d clusters hang, median", hanging, f.clusters)
		return []row{{name: name, unit: milliseconds, figure: repairs.median(), floor: floor.median(), targets: []target{timesFloor(10)}}}, nil
	})
}

func (f *fleet) measureDistant(ctx context.Context) ([]row, error) {
	return f.viaProxies(ctx, f.members, func(links []*proxy.Proxy) ([]row, error) {
		for _, link := range links {
			link.Delay(roundTrip)
		}
		return f.measureRollouts(ctx, "distant", fmt.Sprintf("Rollout %s away", roundTrip), 2)
	})
}

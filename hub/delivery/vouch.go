package delivery

import (
	"context"

	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/render"
)

// vouchForStored gives an entry to each object of the stored render that has
// none. If the inventory was lost, they would otherwise never be pruned.
func (p *pass) vouchForStored(ctx context.Context) error {
	current := p.inventory.Stored().Render
	if current == nil || p.placed.revision == current.Revision {
		return nil // A pass has already set about them.
	}
	placed, err := p.place(ctx, current)
	if err != nil || placed.graph == nil {
		return err
	}
	p.vouchFor(placed.graph.Nodes)
	return p.inventory.Save(ctx)
}

// vouchForDropped does the same, once, for what the stored render has dropped.
// The bodies outlast their pruning, so it takes a gap in the inventory to bring them back.
func (p *pass) vouchForDropped(ctx context.Context) error {
	if p.inventory.Vouched {
		return p.forgetPruned(ctx)
	}
	stored, entries := p.inventory.Stored(), p.inventory.Entries()
	var dropped []*render.Object
	for key, object := range stored.Retained {
		if entries[key] == nil && stored.Render.Find(key) == nil {
			dropped = append(dropped, object)
		}
	}
	if len(dropped) > 0 {
		placed, err := p.place(ctx, stored.Render)
		if err != nil {
			return err
		}
		if len(entries) == 0 || placed.graph != nil && len(plan.Unlisted(placed.graph.Nodes, entries)) > 0 {
			resolve, err := p.resolver(ctx, &render.Render{Objects: dropped})
			if err != nil {
				return err
			}
			p.vouchFor(plan.PlaceDropped(dropped, resolve))
		}
	}
	p.inventory.Vouched = true
	return nil
}

func (p *pass) vouchFor(nodes []*plan.Node) {
	for _, entry := range plan.Unlisted(nodes, p.inventory.Entries()) {
		p.inventory.Put(entry)
	}
}

// forgetPruned keeps an inventory that is rightly empty from looking lost to the next hub.
func (p *pass) forgetPruned(ctx context.Context) error {
	stored := *p.inventory.Stored()
	if len(stored.Retained) == 0 || len(p.inventory.Entries()) > 0 || p.order.Goal == Withdraw {
		return nil
	}
	stored.Retained = nil
	return p.inventory.Store(ctx, stored)
}

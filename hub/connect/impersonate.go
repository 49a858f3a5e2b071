package connect

import (
	"fmt"
	"net/http"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"mooring.dev/mooring/hub/tenant"
)

// As returns clients that act as a tenant, over the same sockets. Discovery stays
// the hub's. For the zero account it returns the connection itself.
func (c *Connection) As(account tenant.Account) (*Connection, error) {
	if !account.IsTenant() {
		return c, nil
	}
	// With no groups named, the server adds those of a ServiceAccount. The outermost
	// impersonation wins, so one that the kubeconfig asks for adds nothing.
	acting := &Connection{
		Kinds: c.Kinds, Identity: c.Identity, Account: account, Config: rest.CopyConfig(c.Config), hub: c.Hub(),
		HTTP: &http.Client{
			Timeout:   c.HTTP.Timeout,
			Transport: transport.NewImpersonatingRoundTripper(transport.ImpersonationConfig{UserName: account.Username()}, c.HTTP.Transport),
		},
	}
	acting.Config.Impersonate = rest.ImpersonationConfig{UserName: account.Username()}
	if err := acting.buildClients(); err != nil {
		return nil, fmt.Errorf("cannot act as %s: %w", account, err)
	}
	return acting, nil
}

// Hub returns the connection with the hub's own identity. It is for bookkeeping: nothing read through it may reach a tenant.
func (c *Connection) Hub() *Connection {
	if c.hub != nil {
		return c.hub
	}
	return c
}

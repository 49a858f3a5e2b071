package sandbox

import (
	"context"
	"fmt"
	"strconv"

	"k8s.io/client-go/rest"

	"mooring.dev/mooring/test/sandbox/process"
)

// Files in a cluster's folder.
const (
	tokenFile       = "tokens.csv"
	signingKeyFile  = "service-account.key"
	auditPolicyFile = "audit-policy.yaml"
)

// Start starts the API server again after Stop, on the same port and data, and
// returns once it is ready. It does nothing if the server is running.
func (c *Cluster) Start(ctx context.Context) error {
	c.serverMu.Lock()
	defer c.serverMu.Unlock()
	if c.server.PID() != 0 {
		return nil
	}

	probe, err := rest.HTTPClientFor(c.Config(StandInUser))
	if err != nil {
		return err
	}
	c.server, err = process.Start(process.Command{Path: c.sandbox.binaries.asset("kube-apiserver"), Args: c.serverArgs(), Log: c.Log})
	if err != nil {
		return err
	}
	// The server makes its own Service a moment after it is ready, and the hub waits for that Service.
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default/services/kubernetes"} {
		if err := awaitServing(ctx, c.server, probe, "https://"+c.Address()+path); err != nil {
			c.server.Kill()
			return fmt.Errorf("cannot start cluster %s: %w", c.Name, err)
		}
	}
	c.standIn.serverUp.open()
	return nil
}

// Stop kills the API server, as an outage would. Its data stays and its agents keep running.
func (c *Cluster) Stop() {
	c.serverMu.Lock()
	defer c.serverMu.Unlock()
	c.standIn.serverUp.shut()
	c.server.Kill()
}

func (c *Cluster) serverArgs() []string {
	args := []string{
		"--etcd-servers=" + c.sandbox.etcdURL,
		"--etcd-prefix=/" + c.Name,
		"--bind-address=127.0.0.1",
		"--secure-port=" + strconv.Itoa(c.port),
		// An endpoint may not be a loopback address.
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--tls-cert-file=" + c.sandbox.serving.certFile,
		"--tls-private-key-file=" + c.sandbox.serving.keyFile,
		"--authorization-mode=RBAC",
		"--token-auth-file=" + c.path(tokenFile),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.path(signingKeyFile),
		"--service-account-signing-key-file=" + c.path(signingKeyFile),
		"--service-cluster-ip-range=10.96.0.0/16",
		"--allow-privileged",
		// Both need the controller-manager: to make default accounts, and to remove volumes' finalizers.
		"--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
	}
	if c.sandbox.options.Audit {
		args = append(args,
			"--audit-policy-file="+c.path(auditPolicyFile),
			"--audit-log-path="+string(c.Audit),
			"--audit-log-maxsize=1000000", // In megabytes. Rotation would void every Mark.
		)
	}
	return args
}

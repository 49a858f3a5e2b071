// Package sandbox runs a whole fleet on loopback, for the demo, the integration
// tests and the benchmark: one etcd, a management kube-apiserver, any number of
// workload kube-apiservers, and the real hub and agent binaries.
//
//	box, err := sandbox.Start(ctx, sandbox.Options{Clusters: 2, Audit: true})
//	defer box.Close()
//	hub, err := box.StartHub(ctx)
//	_, err = box.Register(ctx, box.Clusters[0], sandbox.Registration{Namespace: "fleet", Name: "east"})
//
// # Stand-ins
//
// There is no kubelet, so each pushed agent runs as a local process, with the
// pushed arguments and a token of the pushed ServiceAccount (see Agent). Tests
// can share an API server by registering it several times, each with an agent
// namespace of its own.
//
// There is no controller-manager either. Workloads become available only when
// marked (see Cluster.MarkAvailable), a deleted namespace stays Terminating for
// ever with its contents, owner references collect no garbage, and aggregated
// roles stay empty. So use fresh names rather than cleaning up.
//
// # Binaries
//
// kube-apiserver and etcd come from the folder named by KUBEBUILDER_ASSETS, or
// else from where `hack/tool control-plane` installs them. Mooring's binaries
// come from the folder named by MOORING_BIN_DIR, or else are built on first use.
package sandbox
